/** A repository task away from the validator: on the worker's machine, on a public runner, and in a webhook. */
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import t from "tap";
import { createMeasurer } from "#server/measure/measurer.js";
import { cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { git } from "../support/git.js";
import { startModel } from "../support/model.js";
import { startRedis } from "../support/redis.js";
import { startServer } from "../support/server.js";
import { until } from "../support/wait.js";
import { bash, makeWorker, ONE_IDEATOR, READY, researchRoles } from "../support/worker.js";
import { checkoutOf, diffOf, initRepository, MARKER, PYTHON, repoWith } from "./support.js";

const SOURCE = "src/stats/__init__.py";
const BROKEN = {
  [SOURCE]: PYTHON.start[SOURCE].replace("return sum(values)", 'raise ValueError("overheard") #'),
};

const hooks = [];
const receiver = createServer(async (request, response) => {
  hooks.push(await json(request));
  response.end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
t.teardown(() => receiver.close());

const redis = await startRedis(t);
const start = {
  ...PYTHON.start,
  "tests/conftest.py": "import os\nassert os.path.exists('/deps/installed')\n",
};
const fix = { ...PYTHON.fix, [`tests/test_${MARKER}.py`]: "def test_nothing():\n    pass\n" };
const project = await initRepository(
  t,
  repoWith(t, { start, fix }),
  { setup: "touch /deps/installed" },
  {
    "queue.url": redis.url,
    "review.show_output": "never",
    webhooks: [{ url: `http://127.0.0.1:${receiver.address().port}`, secret_env: "HOOK_SECRET" }],
  },
);
const server = await startServer(t, { project, env: { HOOK_SECRET: "made-up secret" } });
const { worker, owner } = server;
const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: worker.token, XDG_CACHE_HOME: tempDir(t) };

await t.test("check --local installs once, and shows all that the public tests print", async (t) => {
  t.notMatch(
    JSON.stringify((await worker.get("/v1/local-check")).body),
    new RegExp(`${MARKER}|[0-9a-f]{40}`),
  );
  const first = await cli(t, ["check", await checkoutOf(t, server, BROKEN), "--local", "--json"], { env });
  t.match(first.json(), { examples: { total: 2, passed: 1 }, feedback: /test_mean.*overheard/s });
  t.match(first.stderr, "Installing the dependencies, once");

  const patch = join(
    tempDir(t, { "fix.patch": diffOf(await checkoutOf(t, server, { [SOURCE]: fix[SOURCE] })) }),
    "fix.patch",
  );
  const second = await cli(t, ["check", patch, "--local", "--json"], { env });
  t.has([second.exitCode, second.json().examples], [0, { passed: 2 }]);
  t.notMatch(second.stderr, "Installing");
  t.equal(readdirSync(join(env.XDG_CACHE_HOME, "holdout/repositories")).length, 1);
});

await t.test("a dry run is sealed on the validator, and open on a public runner", async (t) => {
  const patch = diffOf(await checkoutOf(t, server, BROKEN));
  const sealed = await worker.submit(patch, { dry_run: true });
  t.same([sealed.sealed, sealed.feedback.includes("overheard")], [true, false]);

  const runner = startCli(t, ["runner", "--public", "--queue", redis.url]);
  await printed(runner, /Taking batches/);
  await until(async () => (await owner.get("/v1/admin/queue")).body.public_runners);
  const shown = await worker.submit(patch, { dry_run: true });
  t.match(shown, {
    status: "checked",
    examples: { total: 2, passed: 1 },
    feedback: /change applies.*overheard/s,
  });
  t.notOk(shown.sealed);
  const stale = Buffer.from(String(patch).replace("def mean", "def other"));
  t.match(await worker.submit(stale, { dry_run: true }), { status: "invalid", reason: /does not apply/ });
});

await t.test("a measurer that is closed leaves no copy of the repository behind", async (t) => {
  const measurer = createMeasurer({ sandbox: server.app.sandbox, project: server.app.project });
  const { start } = await measurer.repository.setting();
  t.ok(existsSync(start.dir));
  await measurer.close();
  t.notOk(existsSync(start.dir));
});

await t.test("a worker starts from the start, and its change is resolved everywhere", async (t) => {
  const mend = `sed -i 's/return ordered.middle./return (ordered[middle] + ordered[~middle]) \\/ 2/' ${SOURCE}`;
  const model = await startModel(t, { ...researchRoles(), implementer: [bash(mend), READY] });
  const agent = await makeWorker(t, server, model, { sheet: { params: ONE_IDEATOR } });
  t.equal(git(agent.dir, "show", `HEAD:${SOURCE}`), PYTHON.start[SOURCE].trim());
  const run = await agent.run("--rounds", "1");
  t.has(run.json(), { best: { base_passed: 4 } }, { stderr: run.stderr });
  t.same(model.requests.find(({ role }) => role === "implementer").input.requirements.repository.editable, [
    "src/**",
  ]);

  const { submission_id, resolved } = await until(() => hooks.find(({ status }) => status === "tested"));
  t.equal(resolved, true);
  t.notMatch((await worker.get(`/v1/submissions/${submission_id}`)).body.submission.feedback, "set aside");
  t.match((await cli(t, ["status"], { env })).stdout, /tested, resolved +4 of 4/);
  const admin = (...args) => cli(t, ["admin", ...args], { cwd: project.dir });
  t.match((await admin("submissions", "list")).stdout, /RESOLVED.*tested +true/s);
  t.match((await admin("submissions", "rejudge", submission_id, "--json")).stdout, '"resolved": true');
});
