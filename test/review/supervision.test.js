import t from "tap";
import { writeFiles } from "../support/files.js";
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

await t.test("an abandoned review closes its run", async (t) => {
  const { app, worker } = await startServer(t);
  const id = await worker.upload(running("sleep 500"));
  await until(() => app.engine.journal.steps(`review-${id}`, "measurer").length > 0);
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
});
