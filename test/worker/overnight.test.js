import { symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { advanceBestBranch } from "#clients/worker/experiments.js";
import { connect } from "#clients/worker/validator.js";
import { openWorker } from "#clients/worker/worker.js";
import { printed } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { commitFiles, git, gitRepo } from "../support/git.js";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { ALPHABET, makeWorker, ONE_IDEATOR, researchRoles } from "../support/worker.js";

t.setTimeout(300_000);

const server = await startServer(t, { tests: ALPHABET });
const model = await startModel(t, { ...researchRoles(), "problem-selector": () => new Promise(() => {}) });
const dir = gitRepo(t);
const worker = await makeWorker(t, server, model, { dir, sheet: { params: ONE_IDEATOR } });

await t.test("an expired slot and a failed review are submitted again, and counted once", async (t) => {
  const { body: slot } = await server.worker.post("/v1/submissions", { idempotency_key: "key/1" });
  await server.worker.delete(`/v1/submissions/${slot.submission_id}`);
  const build = tempDir(t, { "USAGE.md": "---\ninstall: sleep 3\nrun: tr a-z A-Z\n---\nCapitals.\n" });
  worker.setSheet({ limits: { offline_minutes: 0.02 } }); // time for one more try, and not for two
  const validator = connect(await openWorker(dir, {}));
  const listed = async () => (await server.worker.get("/v1/submissions")).body;

  async function failReview() {
    const doomed = await until(async () =>
      (await listed()).submissions.find(({ status }) => status === "reviewing"),
    );
    await server.owner.post(`/v1/admin/submissions/${doomed.submission_id}/abandon`, {
      reason: "An outage.",
    });
  }

  const judge = () => validator.judge(build, { idempotencyKey: "key" });
  await Promise.all([t.rejects(judge(), /keeps failing/), failReview().then(failReview)]);
  const judged = await judge();
  t.has(judged, { status: "tested", base: { passed: 6 } });
  t.same(await judge(), judged, "also when the step is repeated");
  const { submissions, service } = await listed();
  t.same(submissions.map(({ status }) => status).sort(), ["expired", "failed", "failed", "tested"]);
  t.equal(service.counted, 1);
});

await t.test("a round that is started by hand without the task spends nothing", async (t) => {
  const { stdout, stderr } = await worker.cli("loop", "run", "research-iteration");
  t.match(stdout + stderr, /has no task.*holdout worker run --rounds 1/s);
  t.same(model.requests, []);
});

await t.test("limits.round_minutes ends a round that hangs, and limits.hours the night", async (t) => {
  worker.setSheet({ limits: { round_minutes: 0.02, idle_rounds: 1 } });
  t.has((await worker.run()).json(), { stopped: "idle_rounds", rounds: [{ result: "no idea" }] });
  worker.setSheet({ limits: { hours: 0.0005 } });
  t.match(await worker.run(), { exitCode: 1, stdout: /"stopped": "hours"/ });
});

await t.test("a usage limit that outlasts the round is waited out", async (t) => {
  worker.setSheet({ limits: { round_minutes: 0.08 } });
  model.roles["problem-selector"] = { status: 429, message: "Usage limit reached." };
  const running = worker.start("--new-round");
  await printed(running, /Usage limit reached.*Still trying[^]*problem-selector/);
  running.stop();
  t.match(await running.result, { stdout: /"stopped": "interrupted"/ });
});

await t.test("a relative path to Claude Code counts from the sheet", async (t) => {
  worker.setSheet({ claude: ["./my-claude"] });
  t.match(await worker.run("--new-round"), { exitCode: 2, stderr: /my-claude was not found. Install it/ });
  symlinkSync(model.claude[0], join(dir, "my-claude"));
  t.same((await openWorker(dir, {})).sheet.claude, [join(dir, "my-claude")]);
  worker.setSheet();
});

await t.test("no role starts beside a committed token", async (t) => {
  commitFiles(dir, { ".mcp.json": `{"Authorization": "Bearer ${server.worker.token}"}` });
  t.match(await worker.run("--new-round"), { exitCode: 2, stderr: /\.mcp\.json holds the worker's token/ });
});

await t.test("holdout/best follows the best build past the owner's commits, and keeps them", async (t) => {
  const [steered, commit] = ["Steer", "Build"].map((title) =>
    git(dir, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", title),
  );
  git(dir, "branch", "holdout/best", steered);
  const said = [];
  const opened = await openWorker(dir, {}, (text) => said.push(text));
  opened.wiki.record("worker-memory", { experiments: [{ id: "exp:a", title: "A", result: "kept", commit }] });
  await advanceBestBranch(opened);
  t.equal(git(dir, "rev-parse", "holdout/best"), commit);
  t.equal(git(dir, "rev-parse", /now on (\S+)\./.exec(said[0])[1]), steered);
});
