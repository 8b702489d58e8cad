import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { XMLParser } from "fast-xml-parser";
import t from "tap";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli, HOLDOUT } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";
import { freePort } from "../support/wait.js";
import { zipOf } from "../support/zip.js";

const TASK = "Capitals,\r\nplease.";
const ODD_TOPIC = 'late <letters> & "more"';
const topic = (name, letters) =>
  letters.split("").map((input) => ({ input, expected: input.toUpperCase(), topic: name }));
const HALF_RIGHT = running("tr a-e A-E");

const server = await startServer(t, {
  tests: [...topic("early letters", "abcde"), ...topic(ODD_TOPIC, "vwxyz")],
  sheet: { benchmark: { examples: "examples.jsonl" }, limits: { upload_mb: 1 } },
  files: { "task.md": TASK, "examples.jsonl": jsonLines([{ input: "m", expected: "M" }]) },
});
const ENV = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token };
const holdout = (t, args, { env, ...options } = {}) => cli(t, args, { env: { ...ENV, ...env }, ...options });
const counted = async () => (await server.worker.get("/v1/submissions")).body.service.counted;

t.test("task and requirements", async (t) => {
  t.has(await holdout(t, ["task"]), { exitCode: 0, stdout: TASK });
  t.same((await holdout(t, ["task", "--json"])).json(), (await server.worker.get("/v1/task")).body);
  t.match((await holdout(t, ["requirements"])).stdout, /## usage_md.*run: python3.*## interface/s);
});

t.test("check is free, and says no when an example fails", async (t) => {
  t.match(await holdout(t, ["check", tempDir(t, RIGHT)]), { exitCode: 0, stdout: /checked, 1 of 1 public/ });
  t.match(await holdout(t, ["check", tempDir(t, HALF_RIGHT)]), { exitCode: 1, stderr: /Only 0 of 1/ });
  t.equal(await counted(), 0);
});

t.test("submit packs a folder, lists what it left out, and can be followed later", async (t) => {
  const files = { ".env": "KEY=1", ".gitignore": "*.sh\n*.log", "up.sh": "tr a-z A-Z", "debug.log": "" };
  const dir = tempDir(t, running("test ! -e .env && sh up.sh", files));
  const submitted = await holdout(t, ["submit", dir, "--include", "*.sh", "--note", "first", "--json"]);
  t.match(submitted, { exitCode: 0, stderr: /left out .env \(never.*left out debug.log \(named by/s });

  const id = submitted.json().submission_id;
  t.match(await holdout(t, ["status", id, "--wait"]), {
    exitCode: 0,
    stdout: /tested, 10 of 10 tests passed/,
  });
  t.match((await holdout(t, ["status"])).stdout, RegExp(`19 of 20 .*${id} +tested +10 of 10 .*first`, "s"));
});

t.test("--min-pass decides the exit code, and --junit reports the total and each topic", async (t) => {
  const [dir, junit] = [tempDir(t, HALF_RIGHT), join(tempDir(t), "new/holdout.xml")];
  const submit = (share) =>
    holdout(t, ["submit", dir, "--min-pass", share, "--junit", junit, "--idempotency-key", "k"]);
  const before = await counted();
  t.equal((await submit("0.5")).exitCode, 0);
  t.match(await submit("0.51"), { exitCode: 1, stderr: /nothing was uploaded.*5 of 10 base tests/s });
  t.equal(await counted(), before + 1, "a repeated key spends nothing");

  const parser = new XMLParser({ ignoreAttributes: false, attributeNamePrefix: "" });
  const { testsuite } = parser.parse(readFileSync(junit), true).testsuites;
  t.has(testsuite, { tests: "3", failures: "2" });
  t.same(
    testsuite.testcase.map(({ name, failure }) => [name, Boolean(failure)]),
    [
      ["total", true],
      ["early letters", false],
      [ODD_TOPIC, true],
    ],
  );
});

t.test("a zip that is turned down is a result, with exit code 1", async (t) => {
  const dir = tempDir(t, { "bare.zip": zipOf({ a: "" }), "large.zip": Buffer.alloc(20 * 2 ** 20) });
  for (const [zip, reason] of [
    ["bare.zip", /no USAGE.md/],
    ["large.zip", /1 MB/],
  ]) {
    const result = await holdout(t, ["submit", join(dir, zip), "--json"]);
    t.match({ ...result, ...result.json() }, { exitCode: 1, status: "invalid", reason });
  }
});

t.test("a wrong command, input or token gives exit code 2, and spends nothing", async (t) => {
  const [dir, before] = [tempDir(t, RIGHT), await counted()];
  const cases = [
    [["submit", join(dir, "absent")], {}, /does not exist/],
    [["submit", dir, "--min-pass", "90"], {}, /from 0 to 1/],
    [["submit", dir, "--junit", dir], {}, /cannot be written/],
    [["status", "s999"], {}, /s999/],
    [["status"], { HOLDOUT_TOKEN: "wrong" }, /token/],
    [["status"], { HOLDOUT_TOKEN: "" }, /HOLDOUT_TOKEN is not set/],
    [["status"], { HOLDOUT_URL: "" }, /HOLDOUT_URL is not set/],
    [["status"], { HOLDOUT_URL: "validator:8765" }, /not an http/],
  ];
  for (const [args, env, stderr] of cases)
    t.match(await holdout(t, args, { env }), { exitCode: 2, stdout: /^$/, stderr });
  t.equal(await counted(), before);
});

t.test("a server that is down gives exit code 4", async (t) => {
  const down = { env: { HOLDOUT_URL: `http://127.0.0.1:${await freePort()}` } };
  t.match(await holdout(t, ["status"], down), { exitCode: 4, stderr: /could not be reached/ });
  const junit = join(tempDir(t, { "old.xml": "a pass from before" }), "old.xml");
  const submit = ["submit", tempDir(t, RIGHT), "--retry-seconds", "0", "--junit", junit];
  t.has(await holdout(t, submit, down), { exitCode: 4 });
  t.match(readFileSync(junit, "utf8"), /failure message="No verdict/);

  const proxy = createServer((_request, response) => response.writeHead(502).end("<html>"));
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => proxy.close());
  t.match(await holdout(t, ["task", "--url", `http://127.0.0.1:${proxy.address().port}`]), {
    exitCode: 4,
    stderr: /502/,
  });
});

t.test("the server is found from its own folder, or from its MCP address", async (t) => {
  t.has(await holdout(t, ["task"], { cwd: server.dir, env: { HOLDOUT_URL: "" } }), { stdout: TASK });
  t.has(await holdout(t, ["task"], { env: { HOLDOUT_URL: `${server.url}/mcp` } }), { stdout: TASK });
});

t.test("submitting needs no Linux, no other program and no native code", async (t) => {
  const [node, main] = HOLDOUT;
  const asMac = 'data:text/javascript,Object.defineProperty(process,"platform",{value:"darwin"})';
  const argv = [node, "--no-addons", "--import", asMac, main, "submit", tempDir(t, RIGHT), "--min-pass", "1"];
  t.has(await runProcess(argv, { env: cleanEnv(t, { ...ENV, PATH: "" }) }), { exitCode: 0 });
});

await t.test("a worker's folder needs no variables, and keeps its token for its own validator", async (t) => {
  const cwd = tempDir(t, {
    "holdout.yaml": `validator: ${server.url}\n`,
    ".holdout/worker.token": `${server.worker.token}\n`,
  });
  t.has(await cli(t, ["task"], { cwd }), { exitCode: 0, stdout: TASK });
  t.match(await cli(t, ["task", "--url", server.url], { cwd }), { stderr: /HOLDOUT_TOKEN is not set/ });
});
