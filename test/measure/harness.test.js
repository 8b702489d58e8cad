import { rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { createMeasurer } from "#server/measure/measurer.js";
import { Sheet } from "#server/task/sheet.js";
import { tempDir } from "../support/files.js";
import { echoTests, failing, startSandbox } from "../support/measuring.js";
import { makeProject, RIGHT, running, startServer } from "../support/server.js";

const sandbox = startSandbox(t);
const MARKER = "marker-c0ffee";

/** A Python harness. `body` sees `test`, `call(text)` and `report(...)`, once for each test. */
const harnessOf = (body) => `# ${MARKER}
import json, os, subprocess, sys
CALL = os.environ.get("HOLDOUT_CALL")
def call(text): return subprocess.run([CALL], input=text, capture_output=True, text=True)
def report(correct=1, **more):
    with open(os.environ["HOLDOUT_RESULTS"], "a") as file:
        print(json.dumps({"id": test["id"], "status": "ok", "metrics": {"correct": int(correct)}, **more}), file=file)
for at, test in enumerate(map(json.loads, open(os.environ["HOLDOUT_TESTS"]))):
    ${body.replaceAll("\n", "\n    ")}
`;
const COMPARE = `said = call(test["input"]); report(said.stdout == test["expected"], output=said.stdout)`;
const RUNNER = { files: ["harness.py"], test: ["python3", "-S", "harness.py"] };
const sh = (line) => ["sh", "-c", line];

/** Gives a function that measures a `run` line under this harness. */
function under(t, body, { runner, limits, ...benchmark } = {}) {
  const sheet = Sheet.parse({
    benchmark: { tests: "x", interface: "runner", runner: { ...RUNNER, ...runner }, ...benchmark },
    limits,
  });
  const project = { sheet, stateDir: tempDir(t), harnessDir: tempDir(t, { "harness.py": harnessOf(body) }) };
  const measurer = createMeasurer({ sandbox, project });
  return async (run, tests = echoTests(2)) => {
    const folder = await sandbox.scratch();
    await folder.share();
    return measurer.measureFew({ dir: folder.path, run, deliverable: {} }, tests);
  };
}
const outcomes = (results) => results.map(({ outcome }) => outcome);

await t.test("a deliverable that looks for the harness, its tests or its results finds none", async (t) => {
  const tests = echoTests(1).map((test) => ({ ...test, id: MARKER, expected: `"${MARKER}"` }));
  const look = `env; cat /proc/*/cmdline /proc/self/mountinfo; grep -rs marker- /harness /run /tmp /dev/shm`;
  const [{ output }] = await under(t, COMPARE)(look, tests);
  t.match(output, /HOME=/);
  t.notMatch(output, new RegExp(`${MARKER}|harness.py|HOLDOUT_|call.sock|results|session`));
});

await t.test("a dialogue goes back and forth, and the exit code comes through", async (t) => {
  const measure = under(
    t,
    `talk = subprocess.Popen([CALL], stdin=-1, stdout=-1, text=True, bufsize=1)
heard = [print(word, file=talk.stdin) or talk.stdout.readline() for word in "ab"]
report(heard == ["a!\\n", "b!\\n"] and talk.wait() == 7)`,
  );
  t.same(outcomes(await measure("read x; echo $x!; read x; echo $x!; exit 7", echoTests(1))), ["passed"]);
});

await t.test("input that the deliverable does not read waits in the harness", async (t) => {
  const measure = under(
    t,
    `import select
talk = subprocess.Popen([CALL], stdin=-1, stdout=-1, bufsize=0)
talk.stdout.readline(); sent = 0
while sent < 2**24 and select.select([], [talk.stdin], [], 0.5)[1]: sent += talk.stdin.write(bytes(4096))
report(sent < 2**22)`,
  );
  t.same(outcomes(await measure("echo started; sleep 60", echoTests(1))), ["passed"]);
  const large = under(t, `report(call("x" * 2**21).stdout == "x" * 2**21)`);
  t.same(outcomes(await large("cat", echoTests(1))), ["passed"], "and what it reads arrives whole");
});

await t.test("a run that reports 3 of 10 tests and exits 0 passes 3", async (t) => {
  const results = await under(t, `if at < 3: report(); report(id="unknown")`)("cat", echoTests(10));
  t.same(outcomes(results).sort(), [...Array(3).fill("passed"), ...Array(7).fill("silent")]);
});

await t.test("the owner is told when the results cannot be read", async (t) => {
  const [result] = await under(t, "pass", { runner: { test: sh("echo PASS >$HOLDOUT_RESULTS") } })("cat");
  t.match(result, { outcome: "silent", stderr: /HOLDOUT_RESULTS held no/ });
});

await t.test("a test passes by its status and by the pass rule", async (t) => {
  const body = `report(**[{"metrics": {"score": 0.9}}, {"metrics": {"score": 0.1}}, {"metrics": {"score": "1"}},
  {"metrics": {"score": 1}, "status": "failed"}, {"metrics": {"score": float("nan")}}][int(test["input"])])`;
  const results = await under(t, body, { pass: { metric: "score", threshold: 0.5 } })("cat", echoTests(5));
  t.same(outcomes(results), ["passed", "wrong", "wrong", "wrong", "wrong"]);
  t.same(results[3].metrics, { score: 1 });
  t.match(results[2].output, /not a finite number/, "the owner is told of a slip");
});

await t.test(
  "past the sample, each test is still measured once, and added ones by layer and id",
  async (t) => {
    const tests = [...echoTests(30), { ...echoTests(1)[0], layer: "inc-001", position: 30 }];
    const results = await under(t, `report(output=test["id"])`)("cat", tests);
    t.same([failing(results), results.length, results.at(-1).output], [{}, 31, '"inc-001:test-1"']);
  },
);

await t.test("each call has its own limits, and one test never fails another", async (t) => {
  const measure = under(t, COMPARE, { limits: { test_seconds: 0.3 } });
  t.same(outcomes(await measure("x=$(cat); [ $x = 0 ] && sleep 60; printf $x")), ["wrong", "passed"]);
  t.same(outcomes(await measure("sleep 60")), ["time", "time"], "with no answer at all, the cause is named");
});

await t.test("JUnit XML is read, and a suite that always runs whole is run once", async (t) => {
  const cases = Array.from(
    { length: 22 },
    (_, at) => `<testcase classname="a.b" name="test-${at + 3}"/>`,
  ).join("");
  const xml = `<testsuites><testsuite><testcase name="test-1"><skipped/></testcase>${cases}
<testcase name="test-2"><failure>${"&lt;".repeat(2000)}</failure></testcase></testsuite></testsuites>`;
  const stamped = `echo '${xml}' >$HOLDOUT_RESULTS; echo $$ $(date +%N) >&2`;
  const results = await under(t, "pass", { runner: { test: sh(stamped) } })("cat", echoTests(24));
  t.same(failing(results), { 0: "wrong", 1: "wrong" });
  t.equal(JSON.parse(results[1].output), "<".repeat(2000));
  t.equal(new Set(results.map(({ stderr }) => stderr)).size, 1);
});

await t.test("a suite has the time of all its tests, though it is handed only the sample", async (t) => {
  const suite = `sleep 3.5; { echo '<testsuite>'; seq -f '<testcase name="test-%g"/>' 2000; echo '</testsuite>'; }`;
  const runner = { test: sh(`${suite} >$HOLDOUT_RESULTS`) };
  const limits = { startup_seconds: 0, test_seconds: 0.01 };
  const measure = under(t, "pass", { runner, limits, reference: "./x" });
  t.same(failing(await measure("cat", echoTests(2000))), {});
});

await t.test("tests of one name in two of Node's suites are told apart", async (t) => {
  const suite = `const { describe, it } = require("node:test");
describe("a", () => it("works", () => {})); describe("b", () => it("works", () => assert.fail()));`;
  const test = ["node", "--test-reporter=junit", "--test-reporter-destination=/run/holdout/results/results"];
  const tests = echoTests(2).map((test, at) => ({ ...test, id: ["a::works", "b::works"][at] }));
  const measure = under(t, "pass", { runner: { test: [...test, "-e", suite] } });
  t.same(outcomes(await measure("cat", tests)), ["passed", "wrong"]);
});

await t.test("setup, healthcheck and a harness that breaks by itself are our fault", async (t) => {
  for (const step of ["setup", "healthcheck", "test"]) {
    const measure = under(t, COMPARE, { runner: { [step]: sh("exit 3") } });
    await t.rejects(measure("cat"), {
      message: `The harness's ${step} command failed with exit code 3.`,
      derailed: false,
    });
  }
  const chokes = under(t, `json.loads(call("").stdout)`);
  t.same(outcomes(await chokes("echo not json")), ["wrong", "wrong"], "but not one that an answer breaks");
});

await t.test(
  "setup leaves its files for the rest, and a failed smoke test is the deliverable's",
  async (t) => {
    const runner = {
      setup: sh("echo ping >made"),
      healthcheck: sh("test -f made"),
      smoke: sh("$HOLDOUT_CALL <made | grep ping"),
    };
    const measure = under(t, "report()", { runner });
    t.same(outcomes(await measure("cat")), ["passed", "passed"]);
    t.same(outcomes(await measure("true")), ["crash", "crash"]);
    const examples = echoTests(1).map((test) => ({ ...test, layer: "examples" }));
    t.notMatch((await measure("cat >&2", examples))[0].stderr, "ping", "no example shows what it was given");
  },
);

await t.test("a server is awaited, and started again if it dies", async (t) => {
  const body = `import socket
for _ in range(200):
    with socket.create_connection(("127.0.0.1", 8080)) as server:
        try: server.sendall(test["input"].encode()); server.shutdown(1); said = server.recv(9).decode()
        except OSError: continue
    if said: break
report(said == test["expected"])`;
  const measure = under(t, body, { runner: { port: 8080 }, limits: { startup_seconds: 1, test_seconds: 1 } });
  const answersOnce = `sleep 0.2; python3 -S -c 'import socket
server = socket.create_server(("", 8080))
while not (said := (caller := server.accept()[0]).recv(9)): pass
caller.sendall(said); import time; time.sleep(0.3)'`;
  t.same(outcomes(await measure(answersOnce)), ["passed", "passed"]);
  t.same(outcomes(await measure("exit 1")), ["crash", "crash"]);
  t.same(outcomes(await measure("sleep 60")), ["time", "time"]);
});

await t.test("under shared, a link in place of the results is not followed", async (t) => {
  const forged = join(
    tempDir(t, { forged: '{"id":"test-1","status":"ok","metrics":{"correct":1}}' }),
    "forged",
  );
  const measure = under(t, `call("")`, { runner: { shared: true } });
  t.same(outcomes(await measure(`ln -sf ${forged} $HOLDOUT_RESULTS`, echoTests(1))), ["silent"]);
});

await t.test("a report of too many lines or tags is not read to its end", async (t) => {
  const after = (filler) => `yes '${filler}' | head -n 500000`;
  const line = `${after("")}; echo '{"id":"test-1","status":"ok","metrics":{"correct":1}}'`;
  const xml = `echo '<testsuite>'; ${after("<a/>")}; echo '<testcase name="test-1"/></testsuite>'`;
  for (const report of [line, xml]) {
    const measure = under(t, "pass", { runner: { test: sh(`{ ${report}; } >$HOLDOUT_RESULTS`) } });
    t.same(outcomes(await measure("cat", echoTests(1))), ["silent"]);
  }
});

await t.test("public examples are run only where no hidden test is within reach", async (t) => {
  const examples = echoTests(1).map((test) => ({ ...test, layer: "examples" }));
  const [result] = await under(t, `print("harness log", file=sys.stderr); ${COMPARE}`)(
    "cat; echo mine >&2",
    examples,
  );
  t.has(result, { outcome: "passed", stderr: "mine\n" });
  const junit = `<testsuite><testcase name='test-1'><failure>${MARKER}</failure></testcase></testsuite>`;
  const [failed] = await under(t, `open(os.environ["HOLDOUT_RESULTS"], "w").write("${junit}")`)(
    "cat",
    examples,
  );
  t.has(failed, { outcome: "wrong", output: undefined }, "a suite's trace quotes the suite");
  t.same(await under(t, COMPARE, { runner: { shared: true } })("cat", examples), []);
  t.same(
    await under(t, "pass", { runner: { test: sh("echo hidden | $HOLDOUT_CALL") } })("cat", examples),
    [],
  );
});

await t.test("without examples, a dry run shows whether the deliverable starts", async (t) => {
  async function checkerUnder(runner) {
    const benchmark = {
      interface: "runner",
      runner: { test: sh(`echo ${MARKER} | $HOLDOUT_CALL`), ...runner },
    };
    const { submit } = await startServer(t, { sheet: { benchmark } });
    return (run) => submit(running(run), { dry_run: true });
  }
  const command = await checkerUnder({});
  t.match(await command("./misspelt"), { runs: false, feedback: /misspelt: not found/ });
  t.match(await command("wc -c"), { runs: true, feedback: /Output:\s+0$/ });

  const server = await checkerUnder({ port: 8080 });
  t.match(await server("echo no module; exit 1"), { runs: false, feedback: /never listened.*no module/s });
  const listening = `node -e 'console.log("ready"); net.createServer().listen(8080)'`;
  t.match(await server(listening), { runs: true, feedback: /listens on port 8080.*ready/s });
});

await t.test("the harness is frozen at init, and its failure costs a worker nothing", async (t) => {
  const sheetWith = (runner) => ({ benchmark: { interface: "runner", runner: { ...RUNNER, ...runner } } });
  const files = { "harness.py": harnessOf(COMPARE) };
  const project = await makeProject(t, { sheet: sheetWith({}), files });
  rmSync(join(project.dir, "harness.py"));
  t.has(await (await startServer(t, { project })).submit(RIGHT), { status: "tested", tests: { passed: 3 } });

  const { submit, worker } = await startServer(t, { sheet: sheetWith({ healthcheck: ["false"] }), files });
  t.has(await submit(RIGHT), { status: "failed" });
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 0 });
  await t.rejects(makeProject(t, { sheet: { benchmark: { interface: "runner" } } }), {
    message: /go together/,
  });
});
