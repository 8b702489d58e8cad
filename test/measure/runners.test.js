import { execFileSync } from "node:child_process";
import { hostname } from "node:os";
import { join } from "node:path";
import t from "tap";
import { startProcess } from "#server/support/process.js";
import { cleanEnv, cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startRedis } from "../support/redis.js";
import { makeProject, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";

async function startDistantRunner(t, redis) {
  const script = join(import.meta.dirname, "in-own-network.js");
  const argv = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", process.execPath, script, redis.socket];
  const runner = startProcess(argv, { env: cleanEnv(t) });
  t.teardown(() => (runner.stop(), runner.result));
  await printed(runner, /Taking batches/);
  return runner;
}

t.jobs = 2; // these mostly wait for locks to lapse

t.test("three runners give the local counts, with one killed and the queue restarted", async (t) => {
  const tests = Array.from({ length: 90 }, (_, n) => ({ input: `${n}`, expected: `${n % 5 ? n : -1}` }));
  const deliverable = running("read n; sleep 0.1; [ $((n % 7)) = 0 ] && exit 1; echo $n");
  const local = await startServer(t, { tests, sheet: { limits: { parallel: 8 } } });
  const expected = await local.submit(deliverable);
  t.same(expected.tests, { total: 90, passed: 62, failed: 28 });

  const redis = await startRedis(t);
  const client = redis.client();
  const sheet = { limits: { parallel: 1 }, queue: { url: redis.url } };
  const { worker } = await startServer(t, { tests, sheet });
  const runners = await Promise.all([1, 2, 3].map(() => startDistantRunner(t, redis)));
  const allBusyAfter = (jobs) =>
    until(
      async () =>
        (await client.get("holdout:batches:id")) >= jobs &&
        (await client.llen("holdout:batches:active")) >= 3,
    );

  const id = await worker.upload(deliverable);
  await allBusyAfter(25);
  process.kill(-Number(runners[0].child.pid), "SIGKILL");
  await until(async () => (await client.get("holdout:batches:id")) >= 45);
  await redis.kill();
  await redis.start();

  const submission = await worker.wait(id);
  t.has(submission, { status: "tested", tests: expected.tests, feedback: expected.feedback });
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 1, remaining: 19 });
});

t.test("the batch of a lost runner goes to another", async (t) => {
  const redis = await startRedis(t);
  const client = redis.client();
  const { worker, dir } = await startServer(t, { sheet: { queue: { url: redis.url } } });
  const doomed = startCli(t, ["runner"], { cwd: dir });
  const id = await worker.upload(running("sleep 1; tr a-z A-Z"));
  await until(async () => (await client.keys("*:zip:*")).length && client.llen("holdout:batches:active"));
  doomed.child.kill("SIGKILL");

  const runner = startCli(t, ["runner"], { env: { HOLDOUT_QUEUE_URL: redis.url } });
  t.has(await worker.wait(id), { status: "tested", tests: { total: 3, passed: 3 } });
  await redis.kill();
  runner.child.kill("SIGTERM");
  t.equal((await runner.result).exitCode, 0, "a runner stops cleanly even without its queue");
});

t.test("a password and TLS", async (t) => {
  const dir = tempDir(t);
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=queue -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
  const password = "p@ss/word%";
  const redis = await startRedis(t, (port) =>
    Object.entries({
      port: "0",
      "tls-port": port,
      "tls-cert-file": cert,
      "tls-key-file": key,
      "tls-auth-clients": "no",
      requirepass: password,
    }).flatMap(([name, value]) => [`--${name}`, value]),
  );
  const url = redis.url.replace("redis:", "rediss:");
  const env = { NODE_EXTRA_CA_CERTS: cert, HOLDOUT_QUEUE_PASSWORD: password };

  const refused = await cli(t, ["runner", "--queue", url], { env: { ...env, HOLDOUT_QUEUE_PASSWORD: "no" } });
  t.match(refused, { exitCode: 2, stderr: /refused the password/ });
  const untrusting = startCli(t, ["runner", "--queue", url], { env: { HOLDOUT_QUEUE_PASSWORD: password } });
  await printed(untrusting, /Waiting for the queue at .*certificate/);

  const server = await startServerProcess(t, await makeProject(t, { sheet: { queue: { url } } }), { env });
  startCli(t, ["runner", "--queue", url], { env });
  t.has(await server.submit(RIGHT), { status: "tested", tests: { passed: 3 } });
  await redis.kill();
  t.equal((await server.kill("SIGTERM")).exitCode, 0, "a validator stops cleanly even without its queue");
});

t.test("the owner is told whether runners are connected", async (t) => {
  const redis = await startRedis(t);
  const { owner, dir, logLines } = await startServer(t, { sheet: { queue: { url: redis.url } } });
  const shown = async () => (await owner.get("/v1/admin/queue")).body;
  const doctor = async () => (await cli(t, ["doctor", dir])).stdout;
  t.same((await shown()).runners, []);
  t.match((await shown()).warning, /No runner is connected/);
  t.match(await doctor(), /No runner is connected/);
  await until(() => logLines.some((line) => line.includes("No runner is connected")));

  startCli(t, ["runner", "--parallel", "3"], { cwd: dir });
  await until(async () => (await shown()).runners.length);
  t.same(await shown(), {
    paused: false,
    queued: 0,
    reviewing: 0,
    runners: [{ name: hostname(), slots: 3 }],
  });
  t.match(await doctor(), /Runners connected: .* \(3 at a time\)/);
  t.match(logLines.join(), /Runners connected/);
});

t.test("a runner that was told of no queue says how to name one", async (t) => {
  t.match(await cli(t, ["runner"], { cwd: tempDir(t) }), { exitCode: 2, stderr: /--queue redis:/ });
});
