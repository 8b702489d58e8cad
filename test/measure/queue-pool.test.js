import t from "tap";
import { runRunner } from "#server/measure/remote/runner.js";
import { connectRunnerQueue } from "#server/measure/remote/runner-pool.js";
import { cleanEnv } from "../support/cli.js";
import { echoTests, failing, startMeasurer, startSandbox, testsOf } from "../support/measuring.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/wait.js";
import { poolContract } from "./pool-contract.js";

const sandbox = startSandbox(t);
const redis = await startRedis(t);
const client = redis.client();

function startPool(t, name, options = {}) {
  const warnings = [];
  const { project, sandboxOptions, ...more } = {
    project: { stateDir: "/a/project", sheet: { limits: { parallel: 2 } } },
    sandbox,
    sandboxOptions: {},
    ...options,
  };
  const queue = connectRunnerQueue({
    address: { url: redis.url, name },
    home: project,
    sandboxOptions: () => sandboxOptions,
    env: {},
    log: { info() {}, warn: (news) => warnings.push(news) },
    ...more,
  });
  t.teardown(() => queue.close());
  return { ...queue.poolFor({ project, sandboxOptions, sandbox: more.sandbox }), warnings };
}

function startRunner(t, name, options = {}) {
  const stop = new AbortController();
  const said = [];
  const say = (news) => said.push(news);
  const ended = runRunner({
    address: { url: redis.url, name },
    env: cleanEnv(t),
    say,
    signal: stop.signal,
    ...options,
  });
  t.teardown(() => (stop.abort(), ended.catch(() => {})));
  return { said, ended };
}

const remote = startPool(t, "shared", { sandboxOptions: { runtime: { env: { WHERE: "runner" } } } });
startRunner(t, "shared");
await until(() => remote.slots() === 2);

// The contract's `parallel: 1` asks for one batch.
const start = (t, sheet = {}) =>
  startMeasurer(t, sandbox, { ...sheet, remote: { ...remote, slots: () => sheet.limits?.parallel ?? 2 } });

await poolContract(t, start);

await t.test("the queue sees inputs but no answer or id, and keeps neither", async (t) => {
  const monitor = await client.monitor();
  t.teardown(() => monitor.disconnect());
  let traffic = "";
  monitor.on("monitor", (_time, words) => (traffic += words.join(" ")));

  const tests = testsOf([["marked-input", "marked-answer", "marked-topic"]]);
  t.same(failing(await start(t).measure({ run: "cat" }, tests)), { 0: "wrong" });
  await client.echo("the-end");
  await until(() => traffic.includes("the-end"));
  t.match(traffic, "marked-input");
  t.notMatch(traffic, /marked-answer|marked-topic|test-1/);

  const ownKeys = /:(terms|runners|runner:.*|zip:.*|cancelled:.*|meta|id|events|marker|stalled-check)$/;
  await until(async () => (await client.keys("*")).every((key) => ownKeys.test(key)));
  t.notMatch(JSON.stringify(await client.xrange("holdout:shared:events", "-", "+")), "marked-input");
});

await t.test("a runner installs a deliverable once, and the reference stays on the validator", async (t) => {
  const { measurer, project, install } = start(t);
  const installed = await install({ install: "date +%N > stamp", run: "echo $WHERE $(cat stamp)" });
  const outputs = async () => new Set((await measurer.answer(installed, echoTests(6))).map((a) => a.output));
  const fromRunner = await outputs();
  t.match([...fromRunner], [/^"runner \d+/]);
  t.same(await outputs(), fromRunner);
  t.equal(fromRunner.size, 1);

  project.reference = installed.deliverable;
  t.match([...(await outputs())], [/^"\d+/]);
});

await t.test("an install that fails only on runners is no free way out", async (t) => {
  const measuring = start(t).measure({ install: 'test -z "$WHERE"', run: "cat" }, echoTests(1));
  await t.rejects(measuring, { message: /Runner .*install failed/, derailed: true });
});

await t.test("a runner whose runtime differs says so, and works only if told to", async (t) => {
  const probe = async () => [...(await sandbox.probe()), { name: "cobol", version: "3.2" }];
  const pool = startPool(t, "other", { sandbox: { probe } });
  const message = /differs from the validator's: cobol is missing here and 3.2 on the validator\.$/;
  await t.rejects(startRunner(t, "other").ended, { message, hint: /--allow-differences/ });

  const { said } = startRunner(t, "other", { allowDifferences: true, parallel: 3 });
  await until(() => pool.slots() === 3);
  t.match(said.join("\n"), /cobol is missing here/);
});

await t.test("a runner takes another worker's tests beside an install that goes on", async (t) => {
  const { measurer, install } = start(t, { limits: { test_seconds: 0.5 } });
  const ownedBy = (worker, installed) => ({
    ...installed,
    deliverable: { ...installed.deliverable, worker },
  });
  const stuck = ownedBy("slow", await install({ install: 'test -z "$WHERE" || sleep 599', run: "cat" }));
  const stop = new AbortController();
  const waiting = measurer.measureFew(stuck, echoTests(4), stop.signal).catch(() => "stopped");
  await until(async () => (await client.keys(`*:zip:${stuck.deliverable.sha256}`)).length);
  await until(async () => (await client.llen("holdout:shared:active")) === 2);

  const quick = ownedBy("quick", await install({ run: "cat" }));
  t.same(failing(await measurer.measureFew(quick, echoTests(4))), {});
  stop.abort();
  t.equal(await waiting, "stopped");
});

await t.test("a second project is kept off a queue that is in use", async (t) => {
  const project = { stateDir: "/another/project", sheet: { limits: { parallel: 1 } } };
  const { warnings } = startPool(t, "shared", { project });
  t.match(await until(() => warnings[0]), /Another project .* queue\.name/);
  t.same(failing(await start(t).measure({ run: "cat" }, echoTests(2))), {});
});
