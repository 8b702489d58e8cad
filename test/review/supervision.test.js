import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { tempDir, writeFiles } from "../support/files.js";
import { makeReviewedProject, startReviewedServer } from "../support/reviewers.js";
import { makeProject, running, startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { FLAWED, projectWith } from "./fixture.js";

/** Submits, and gives the submission as the owner sees it. */
async function ownersView({ app, submit }, files = FLAWED) {
  return app.submissions.get((await submit(files)).submission_id);
}

await t.test("without Claude Code, or signed out, a review fails at once and is free", async (t) => {
  const missing = await startReviewedServer(t, projectWith({ claude: ["no-such-claude"] }));
  t.match(await ownersView(missing), { status: "failed", charge: "free", cause: /could not be started/ });

  const { model, project } = await makeReviewedProject(t);
  const signedOut = await startServer(t, { project, env: { ...model.env, ANTHROPIC_API_KEY: "" } });
  const failed = await ownersView(signedOut);
  t.match(failed, { status: "failed", charge: "free", cause: /not signed in/ });
  t.notMatch(failed.reason, /signed in/, "the cause is for the owner");
});

await t.test("a review that hangs fails at its deadline, and is free", async (t) => {
  const hanging = await startReviewedServer(t, projectWith({ timeout_minutes: 0.01 }));
  hanging.cast({ inspector: () => new Promise(() => {}) });
  t.match(await ownersView(hanging), { status: "failed", charge: "free", cause: /time ran out/ });
});

await t.test("an install counts against the deadline, and measuring does not", async (t) => {
  const tests = [{ input: "a", expected: "a" }];
  const server = await startServer(t, { tests, sheet: { review: { timeout_minutes: 0.04 } } });
  const stuck = { "USAGE.md": "---\ninstall: sleep 500\nrun: cat\n---\n" };
  t.match(await ownersView(server, stuck), { status: "failed", charge: "free", cause: /deadline/ });
  t.has(await ownersView(server, running("sleep 2.5; cat")), { status: "tested" });
});

await t.test("an outage is waited out, and the cost cap uses an attempt", async (t) => {
  const server = await startReviewedServer(t, projectWith({ params: { max_cost_usd: 1 } }));
  const replies = [{ status: 429 }, { output: { summary: "Fine.", suspicions: [] } }];
  server.cast({
    inspector: () => replies.shift(),
    "test-extender": { tool: "list_results", tokens: 500_000 },
  });
  const failed = await ownersView(server);
  t.match(failed, { status: "failed", charge: "attempt", cause: /test-extender.*cost cap/ });
  t.notOk(failed.tests, "no lesser review is published");
});

const measuring = (app, id) => until(() => app.engine.journal.steps(`review-${id}`, "measurer").length > 0);

await t.test("an install that fails after a restart uses an attempt, and quotes nothing", async (t) => {
  const mounted = tempDir(t, { needed: "" });
  chmodSync(mounted, 0o755);
  const project = await makeProject(t, { sheet: { runtime: { mounts: [mounted] } } });
  const first = await startServer(t, { project });
  const id = await first.worker.upload({
    "USAGE.md": `---\ninstall: echo its own words; cat ${mounted}/needed\nrun: sleep 500\n---\n`,
  });
  await measuring(first.app, id);
  await first.close();
  rmSync(join(mounted, "needed"));

  const { app, worker } = await startServer(t, { project });
  t.notMatch(JSON.stringify(await worker.wait(id)), /own words|exit code/);
  t.match(app.submissions.get(id), { status: "failed", charge: "attempt", cause: /not again/ });
});

await t.test("a review waits while the benchmark is blocked, and then publishes", async (t) => {
  const { app, worker, dir } = await startServer(t);
  const branch = join(dir, ".holdout/benchmark.git/refs/heads/main");
  const head = readFileSync(branch);
  const summary = app.results.summary.bind(app.results);
  app.results.summary = (...args) => {
    app.results.summary = summary;
    writeFileSync(branch, `${"1".repeat(40)}\n`);
    return summary(...args);
  };
  const id = await worker.upload(FLAWED);
  await until(() => app.engine.journal.steps(`review-${id}`, "publisher")[0]?.status === "interrupted");
  t.equal(app.submissions.get(id).status, "reviewing");

  writeFileSync(branch, head);
  await app.benchmark.verify();
  t.has(await worker.wait(id), { status: "tested", tests: { total: 3 } });
});

await t.test("an abandoned review closes its run", async (t) => {
  const { app, worker } = await startServer(t);
  const id = await worker.upload(running("sleep 500"));
  await measuring(app, id);
  await app.queue.abandon(id, "It is stuck.");
  t.match(app.reviewer.report(id).run, { status: "failed", failure: { message: /It is stuck/ } });
});

await t.test("a review loop that fails its check is not served", async (t) => {
  const misspelt = await makeProject(t, {
    sheet: { review: { loop: "submission-review", params: { max_rewrite: 1 } } },
  });
  await t.rejects(startServer(t, { project: misspelt }), /max_rewrites/);

  const edited = await makeProject(t);
  writeFiles(edited.dir, {
    ".claude/workflows/measured-review.js": `export const meta = { name: "measured-review", description: "", phases: [] };
      await agent({}, { agentType: "instaler" });`,
  });
  await t.rejects(startServer(t, { project: edited }), /fails its check.*instaler/s);

  const foreign = await makeProject(t);
  const definition = ".claude/loops/measured-review.md";
  const text = readFileSync(join(foreign.dir, definition), "utf8");
  writeFiles(foreign.dir, { [definition]: text.replace("side: validator", "side: worker") });
  await t.rejects(startServer(t, { project: foreign }), /measured-review is the worker's/);
});
