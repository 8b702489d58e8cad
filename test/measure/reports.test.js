import t from "tap";
import { readReport } from "#server/measure/harness/report.js";
import { tempDir } from "../support/files.js";
import { running, startServer } from "../support/server.js";

const statuses = ({ entries }) => Object.fromEntries(entries.map(({ id, status }) => [id, status]));
const read = (t, xml, runFailed) => readReport(tempDir(t, { report: xml }), "report", runFailed);

await t.test("a test that never ran has not passed", async (t) => {
  const jest = (name, time, inner = "") =>
    `<testcase classname="${name}" name="${name}" time="${time}">${inner}</testcase>`;
  const said = (status) => `<properties><property name="holdout.status" value="${status}"/></properties>`;
  const report = await read(
    t,
    `<testsuites>
      <testsuite tests="1">${jest("done", 0.002)}${jest("todo", 0)}</testsuite>
      <testsuite tests="1">${jest("quick", 0, said("passed"))}${jest("later", 0, said("todo"))}</testsuite>
      <testsuite tests="1">${jest("hooked", 1)}${jest(" Test execution failure: hooks", 0, "<failure>x</failure>")}</testsuite>
      <testsuite name="pytest"><testcase time="0.000"/></testsuite>
      <testsuite><testcase name="DISABLED_a" status="notrun" result="suppressed"/><testcase name="b" status="run"/>
        <testcase name="c" status="fail"/></testsuite>
    </testsuites>`,
  );
  t.same(statuses(report), {
    done: "passed",
    todo: "skipped",
    quick: "passed",
    later: "skipped",
    hooked: "failed",
    DISABLED_a: "skipped",
    b: "passed",
    c: "failed",
  });
});

await t.test("tests of one name in two files stay apart, and an id without a file means both", async (t) => {
  const [a, b] = ['<testcase name="x" file="a.js"/>', '<testcase name="x" file="b.js"><failure/></testcase>'];
  const both = await read(t, `<testsuite>${a}${b}</testsuite>`);
  t.same(statuses(both), { "a.js::x": "passed", "b.js::x": "failed" });
  t.equal(both.find("x").status, "failed");
  const one = await read(t, `<testsuite>${a}</testsuite>`);
  t.same([one.find("a.js::x").status, one.find("b.js::x")], ["passed", undefined]);
});

await t.test("a folder holds a report for each class, as Maven writes them", async (t) => {
  const of = (name, inner) =>
    `<testsuite><testcase classname="${name}" name="t">${inner}</testcase></testsuite>`;
  const dir = tempDir(t, {
    "r/TEST-A.xml": of("A", ""),
    "r/m/TEST-B.xml": of("B", "<error/>"),
    "r/A.txt": "<",
  });
  t.same(statuses(await readReport(dir, "r")), { "A::t": "passed", "B::t": "failed" });
});

await t.test("Node's own report of a failed run cannot show every test passed", async (t) => {
  const xml = `<testsuites><testsuite name="a"><testcase name="b" classname="test"/></testsuite>
    <!-- fail 0 --><!-- cancelled 0 --></testsuites>`;
  t.same(statuses(await read(t, xml, true)), { "a::b": "failed" });
  t.same(statuses(await read(t, xml, false)), { "a::b": "passed" });
});

/** Serves a `shared` suite. Gives a function from the library's source to the tests that fail, and how. */
async function serveSuite(t, { test, suite, library, right, limits }) {
  const runner = { files: Object.keys(suite), test: ["sh", "-c", test], shared: true };
  const { submit, owner, project } = await startServer(t, {
    sheet: { benchmark: { tests: "ref", reference: "ref", interface: "runner", runner }, limits },
    files: { ...suite, "ref/USAGE.md": running("true")["USAGE.md"], [`ref/${library}`]: right },
  });
  async function failing(source) {
    const { submission_id } = await submit(running("true", { [library]: source }));
    const { results } = (await owner.get(`/v1/admin/submissions/${submission_id}/results?failing=true`)).body;
    return Object.fromEntries(results.map(({ id, outcome }) => [id, outcome]));
  }
  return { failing, tests: project.tests };
}

const NODE_TEST = "node --test --test-reporter=junit > $HOLDOUT_RESULTS";
const NODE_HEAD = `import { test, describe, after } from "node:test"; import assert from "node:assert";
import { twice } from "/app/lib.mjs";\n`;

await t.test("a node:test suite fails by a parent's own assertion, or by a hook", async (t) => {
  const { failing, tests } = await serveSuite(t, {
    test: NODE_TEST,
    library: "lib.mjs",
    right: "export const twice = (n) => 2 * n",
    suite: {
      "a.test.mjs": `${NODE_HEAD}test("parent", async (t) => { await t.test("child", () => {}); assert.equal(twice(3), 6); });
describe("hooked", () => { after(() => assert.equal(twice(3), 6)); test("inner", () => {}); });
describe("mixed", () => { test("bad", () => assert.equal(twice(3), 6)); test("good", () => {}); });
test("same", () => {}); test.todo("later");`,
      "b.test.mjs": `${NODE_HEAD}test("same", () => assert.equal(twice(3), 6));`,
      "c.test.mjs": `${NODE_HEAD}after(() => assert.equal(twice(3), 6)); test("top", () => {});`,
    },
  });
  t.equal(tests, 7);
  t.same(Object.keys(await failing("export const twice = (n) => n")).sort(), [
    "b.test.mjs::same",
    "hooked::inner",
    "mixed::bad",
    "parent::child",
    "top",
  ]);
});

const SHORT = { test_seconds: 0.5, startup_seconds: 0 };

await t.test("under shared, a node:test test that hangs fails alone", async (t) => {
  const { failing } = await serveSuite(t, {
    test: NODE_TEST,
    library: "lib.mjs",
    right: "export const twice = (n) => 2 * n",
    limits: SHORT,
    suite: {
      "a.test.mjs": `${NODE_HEAD}for (const n of [1, 2, 3]) test("n" + n, async () => assert.equal(twice(await n), 2 * n));`,
    },
  });
  t.same(await failing("export const twice = (n) => { while (n === 2); return 2 * n }"), { n2: "time" });
});

await t.test("under shared, a pytest test that hangs or ends the process fails alone", async (t) => {
  const { failing } = await serveSuite(t, {
    test: "PYTHONPATH=/app python3 -m pytest -q -p no:cacheprovider --junitxml=$HOLDOUT_RESULTS",
    library: "lib.py",
    right: "twice = lambda n: 2 * n",
    limits: SHORT,
    suite: {
      "test_a.py": `import pytest, lib\n@pytest.mark.parametrize("n", [1, 2, 3])\ndef test_n(n): assert lib.twice(n) == 2 * n`,
    },
  });
  const atTwo = (act) => `import os, time\ndef twice(n):\n  if n == 2: ${act}\n  return 2 * n`;
  t.same(await failing(atTwo("time.sleep(600)")), { "test_a::test_n[2]": "time" });
  t.same(await failing(atTwo("os._exit(1)")), { "test_a::test_n[2]": "crash" });
});

await t.test("under port, a request that hangs the server fails alone", async (t) => {
  const harness = `import json, os, socket
lines = []
for test in map(json.loads, open(os.environ["HOLDOUT_TESTS"])):
    with socket.create_connection(("127.0.0.1", 8080)) as server:
        server.sendall(test["input"].encode())
        right = server.recv(9).decode() == test["expected"]
    lines.append(json.dumps({"id": test["id"], "status": "ok", "metrics": {"correct": int(right)}}))
open(os.environ["HOLDOUT_RESULTS"], "w").write("\\n".join(lines))`;
  const runner = { files: ["h.py"], test: ["python3", "-S", "h.py"], port: 8080 };
  const { submit } = await startServer(t, {
    sheet: { benchmark: { interface: "runner", runner }, limits: { test_seconds: 1, startup_seconds: 3 } },
    files: { "h.py": harness },
  });
  const server = `import socket, time
server = socket.create_server(("", 8080))
while True:
    with server.accept()[0] as caller:
        said = caller.recv(9)
        if said == b"two": time.sleep(600)
        if said: caller.sendall(said.upper())`;
  t.same((await submit(running("python3 -S s.py", { "s.py": server }))).tests, {
    passed: 2,
    failed: 1,
    total: 3,
  });
});
