import t from "tap";
import { createMeasurer } from "#server/measure/measurer.js";
import { createRelayedSandbox } from "#server/relay/relayed-sandbox.js";
import { createUpstream } from "#server/relay/services/upstream.js";
import { Service } from "#server/task/settings/services.js";
import { Sheet } from "#server/task/sheet.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { echoTests, failing } from "../support/measuring.js";
import { running, startServer } from "../support/server.js";
import { startStandIn } from "../support/stand-in.js";

const KEY = "key-5d41402abc4b";
const SETTINGS = {
  key_env: "KEY",
  paths: ["/v1/chat"],
  models: ["small"],
  calls_per_test: 3,
  retry_seconds: 0.3,
};
const LIMITS = { timeMs: 30_000, memoryMb: 256, processes: 16 };

/** Makes each `[path, body]` call in turn, and prints the status and body of each reply. */
const CALLER = `import http.client, json, os, sys
for path, body in json.loads(sys.argv[1]):
    relay = http.client.HTTPConnection(os.environ["HOLDOUT_SERVICE_MODEL"][7:])
    relay.request("POST", path, json.dumps(body), {"authorization": "mine", "x-forward-to": "elsewhere"})
    reply = relay.getresponse()
    print(reply.status, reply.read().decode())`;

const ask = (say = "hello") => ["/v1/chat", { model: "small", say }];

let answer;
const provider = await startStandIn(t, (request) => answer(request));
t.beforeEach(() => {
  answer = () => ({});
  provider.requests.length = 0;
});

const services = {
  model: Service.parse({ ...SETTINGS, url: provider.url }),
  judge: Service.parse({ ...SETTINGS, url: provider.url, callers: ["grader"] }),
};
const sandbox = createRelayedSandbox({ services }, cleanEnv(t, { KEY }));
t.teardown(() => sandbox.close());

async function run(command, { access = { as: "deliverable", tests: 1 }, limits } = {}) {
  const result = await sandbox.run({ command, access, limits: { ...LIMITS, ...limits } });
  return { ...result, stdout: result.stdout.toString() };
}
const call = (calls, options) => run(["python3", "-S", "-c", CALLER, JSON.stringify(calls)], options);

await t.test("the relay adds the key, which appears nowhere in a sandbox", async (t) => {
  answer = ({ headers }) => ({ body: `You sent ${headers.authorization}` });
  t.equal((await call([ask()])).stdout, "200 You sent Bearer [key]\n");
  t.has(provider.requests, [{ url: "/v1/chat", headers: { authorization: `Bearer ${KEY}` } }]);
  t.notOk(provider.requests[0].headers["x-forward-to"], "the caller's own headers are dropped");

  const { stdout } = await run(
    "env; cat /proc/*/environ /proc/*/cmdline /proc/self/mountinfo; grep -rs . /run/holdout/bridge /tmp",
  );
  t.match(stdout, /HOLDOUT_SERVICE_MODEL/);
  t.notMatch(stdout, KEY);
  t.notMatch(stdout, /HOLDOUT_SERVICE_JUDGE/, "a grader's service is not the deliverable's");
  t.notMatch((await run("env", { access: { as: "install" } })).stdout, /HOLDOUT_SERVICE/);
});

await t.test("what is not listed never reaches the provider", async (t) => {
  const calls = [
    ["/v1/files", ask()[1]],
    [`${provider.url}/v1/chat`, ask()[1]],
    ["/v1/chat", { model: "large" }],
  ];
  t.match((await call(calls)).stdout, /^(403 .*\n){3}$/);
  t.same(provider.requests, []);
});

await t.test("one call past the cap ends the command", async (t) => {
  const calls = [ask(), ask(), ask(), ask()];
  t.has(await call(calls), { outcome: "calls", exitCode: null });
  t.equal(provider.requests.length, 3);
  t.has(
    await call(calls, { access: { as: "deliverable", tests: 2 } }),
    { exitCode: 0 },
    "a batch has each test's calls",
  );
});

await t.test("a short outage is waited out, on our time", async (t) => {
  answer = () => (provider.requests.length <= 2 ? { status: 503 } : { body: "back" });
  t.has(await call([ask()]), { exitCode: 0, stdout: "200 back\n" });
});

await t.test("a long one, or a service that hangs, is our fault", async (t) => {
  answer = () => ({ status: 503 });
  await t.rejects(call([ask()]), { code: "unreachable", message: /"model" is not working: status 503/ });
  answer = () => new Promise(() => {});
  await t.rejects(call([ask()], { limits: { timeMs: 1000 } }), { code: "unreachable" });
});

await t.test("a request that is made to fail, or to hang, is no outage", async (t) => {
  answer = ({ body }) =>
    body.includes("hang") ? new Promise(() => {}) : { status: body.includes("break") ? 500 : 200 };
  const limits = { timeMs: 1000 };
  t.has(
    await call([ask("break")], { limits }),
    { exitCode: 0, stdout: "500 {}\n" },
    "and its retries cost no time",
  );
  t.has(await call([ask("hang")], { limits }), { outcome: "time" });
});

await t.test("an outage is seen by an API that takes only questions of its own shape", async (t) => {
  const shapes = { "/v1/responses": "input", "/models/small:generateContent": "contents" };
  for (const [path, field] of Object.entries(shapes)) {
    answer = ({ body }) => ({ status: field in JSON.parse(body) ? 503 : 400 });
    const upstream = createUpstream("model", { ...services.model, paths: [path], retry_seconds: 0 });
    await t.rejects(upstream.requireUp(), { code: "unreachable" }, path);
  }
});

const sendTo = (settings, path, model) =>
  createUpstream("model", { ...services.model, ...settings }).send(
    { method: "POST", path, search: "", headers: {}, body: { model, say: "much" } },
    new AbortController().signal,
    () => {},
  );
const isOwnCall = ({ body }) => body.includes("much");

await t.test("a limit on tokens is waited out, though a small question gets through", async (t) => {
  const times = [];
  const limited = { status: 429, headers: { "retry-after": "1" } };
  answer = (request) =>
    isOwnCall(request) && times.push(performance.now()) <= 4
      ? times.length === 1
        ? limited
        : { status: 429 }
      : {};
  t.has(await sendTo({ retry_seconds: 60 }, "/v1/chat", "small"), { status: 200 });
  t.ok(times[1] - times[0] >= 990, "for as long as the provider asks");
});

await t.test(
  "an overload inside a stream is tried again, but a model's words about one are not",
  async (t) => {
    const stream = (event) => ({
      headers: { "content-type": "text/event-stream" },
      body: `data: {}\n\ndata: ${JSON.stringify(event)}\n\n`,
    });
    const overloads = [
      { type: "error", error: { type: "overloaded_error" } },
      { type: "response.failed", response: { error: { code: "server_error" } } },
      { error: { status: "UNAVAILABLE" } },
    ];
    const words = stream({ delta: { text: `\ndata: ${JSON.stringify(overloads[0])}\n` } });
    const replies = [...overloads.map(stream), words];
    answer = (request) => (isOwnCall(request) ? replies.shift() : {});
    t.equal((await sendTo({ retry_seconds: 60 }, "/v1/chat", "small")).body.toString(), words.body);
  },
);

await t.test("a retired model is an outage, and a model asked at the wrong path is not", async (t) => {
  const served = { small: "/v1/chat", vectors: "/v1/embeddings" };
  answer = ({ url, body }) => ({ status: served[JSON.parse(body).model] === url ? 200 : 404 });
  const settings = {
    models: ["small", "vectors", "retired"],
    paths: Object.values(served),
    retry_seconds: 0,
  };
  await t.rejects(sendTo(settings, "/v1/chat", "retired"), { code: "unreachable", message: /status 404/ });
  t.has(await sendTo(settings, "/v1/chat", "vectors"), { status: 404 });
});

await t.test("an empty account is an outage, even with status 400", async (t) => {
  answer = () => ({ status: 400, body: "Your credit balance is too low to access the API." });
  await t.rejects(call([ask()]), { code: "unreachable" });
});

await t.test("an outage is seen even if the harness gives up on the server that waits for it", async (t) => {
  answer = () => ({ status: 503 });
  const untilCalled = `net.connect(8080, "127.0.0.1").on("data", () => process.exit())`;
  const sheet = Sheet.parse({
    benchmark: { tests: "x", interface: "runner", runner: { port: 8080, test: ["node", "-e", untilCalled] } },
  });
  const project = { sheet, stateDir: tempDir(t), harnessDir: tempDir(t) };
  const server = `require("net").createServer((harness) => {
  harness.on("error", () => {});
  const call = require("http").request(process.env.HOLDOUT_SERVICE_MODEL + "/v1/chat", { method: "POST" });
  call.end('{"model":"small"}', () => setTimeout(() => harness.write("called"), 100));
}).listen(8080)`;
  const folder = await sandbox.scratch(tempDir(t, { "server.js": server }));
  const measuring = createMeasurer({ sandbox, project }).measureFew(
    { dir: folder.path, run: "node server.js", deliverable: {} },
    echoTests(1),
  );
  await t.rejects(measuring, { code: "unreachable" });
});

await t.test("a missing key is named at start-up", async (t) => {
  const keyless = createRelayedSandbox({ services }, cleanEnv(t));
  await t.rejects(keyless.check(), { message: /services.model: the environment variable KEY/ });
});

await t.test("under jsonl, a test cannot spend the calls of another", async (t) => {
  const sheet = Sheet.parse({
    benchmark: { tests: "x", interface: "jsonl" },
    limits: { parallel: 1 },
    services,
  });
  const measurer = createMeasurer({ sandbox, project: { sheet, stateDir: tempDir(t) } });
  const folder = await sandbox.scratch(tempDir(t, { "caller.py": CALLER }));
  const greedy = `python3 -S caller.py '${JSON.stringify([ask(), ask(), ask(), ask()])}'`;
  const run = `while read -r line; do case $line in *'"0"'*) ${greedy};; esac; echo "$line" | sed s/input/output/; done`;
  t.same(failing(await measurer.measureFew({ dir: folder.path, run, deliverable: {} }, echoTests(2))), {
    0: "calls",
  });
});

await t.test("in a review, the cap fails a test, and an outage costs the worker nothing", async (t) => {
  const { submit, worker, logLines } = await startServer(t, {
    sheet: {
      services: { model: { ...SETTINGS, url: provider.url, key_env: undefined, key_file: "model.key" } },
    },
    files: { "model.key": `${KEY}\r\n` },
  });
  const script = `word=$(cat); calls='${JSON.stringify([ask()])}'
[ $word = two ] && calls='${JSON.stringify([ask(), ask(), ask(), ask()])}'
python3 -S caller.py "$calls" >&2; echo $word | tr a-z A-Z`;
  const deliverable = running("sh main.sh", { "main.sh": script, "caller.py": CALLER });
  t.has(await submit(deliverable), { status: "tested", tests: { passed: 2, total: 3 } });
  t.equal(provider.requests[0].headers.authorization, `Bearer ${KEY}`);

  answer = () => ({ status: 401, body: `${KEY} is revoked` });
  t.has(await submit(deliverable), { status: "failed" });
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 1 });
  t.notMatch(logLines.join(""), KEY);
});
