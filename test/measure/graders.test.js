import fc from "fast-check";
import t from "tap";
import { isJson } from "#benchmark-store/json.js";
import { jsonIn } from "#server/support/json.js";
import {
  echoTests,
  failing,
  jsonlProgram,
  startMeasurer,
  startSandbox,
  testsOf,
} from "../support/measuring.js";

const sandbox = startSandbox(t);
const text = JSON.stringify;

/** Rows are `[output, expected, whether it passes]`, as JSON text or bytes. */
async function check(t, benchmark, rows) {
  const { measurer } = startMeasurer(t, sandbox, { benchmark });
  const given = rows.map(([output, expected], at) => ({ id: `${at}`, input: "0", output, expected }));
  const results = await measurer.grade(given);
  for (const [at, [output, expected, passes]] of rows.entries()) {
    const name = `${String(output).slice(0, 40)} against ${expected}`;
    t.equal(results[at].outcome, passes ? "passed" : "wrong", name);
  }
}

await t.test("text", (t) =>
  check(t, { grader: "text" }, [
    [text("a \t\r\nb\r\n\n \n"), text("a\nb"), true],
    [text("a\rb"), text("a\nb\n"), true],
    [text(" a"), text("a"), false],
    [text("a\n\nb"), text("a\nb"), false],
    [text("A"), text("a"), false],
    [text("42\n"), "42", true],
    ["[1,2]", text("[1,2]"), true],
    ["1.0", "1", false],
    [Buffer.from([0xff, 10]), Buffer.from([0xff]), true],
    [Buffer.from([0xff]), text("\uFFFD"), false],
    [text(`${" ".repeat(2e6)}x${"\n".repeat(2e6)}x`), text("x"), false],
  ]),
);

await t.test("exact", (t) =>
  check(t, { grader: "exact" }, [
    [text("é"), '"\\u00e9"', true],
    [text("a\n"), text("a"), false],
    [text("true"), "true", true],
    [Buffer.from([0xfe]), Buffer.from([0xff]), false],
  ]),
);

await t.test("number", async (t) => {
  await check(t, { grader: "number" }, [
    [text(" +.5\n"), "0.5", true],
    [text("0.0000005"), "0", true],
    [text("0.000002"), "0", false],
    ["4000001", "4000000", false],
    ["4000001", "4000000.0", true],
    ["2.9999999999", "3", true],
    ["9007199254740993", "9007199254740992", false],
    ["1000000500", "1e9", true],
    ["1000002000", "1e9", false],
    ...["", "0x0", "0 0", "NaN", "Infinity", "1e999"].map((output) => [text(output), "0", false]),
    ["null", "0", false],
    ["[0]", "0", false],
  ]);
  await check(t, { grader: "number", tolerance: 1e-6 }, [["4000001", "4000000", true]]);
  await check(t, { grader: "number", tolerance: 0 }, [
    [text("9007199254740993"), "9007199254740992", false],
    [text("+9007199254740993.0"), "9007199254740993", true],
    [text("-.0"), "0", true],
  ]);
});

await t.test("json", async (t) => {
  await check(t, { grader: "json", interface: "jsonl" }, [
    ['{"b":[1.0000001,"\\"\\\\"],"a":null}', '{"a":null,"b":[1,"\\"\\\\"]}', true],
    ["[2,1]", "[1,2]", false],
    ["[4000001]", "[4000000]", false],
    ['{"a":1,"b":2}', '{"a":1}', false],
    ['{"b":null}', '{"a":null}', false],
    ['"1"', "1", false],
    ['"n1"', "1", false],
    ["true", "1", false],
    ["{}", "[]", false],
    ['{"__proto__":1}', '{"__proto__":2}', false],
    ["1", "1e999", false],
    [`${"[".repeat(1e5)}${"]".repeat(1e5)}`, "[[1]]", false],
  ]);
  await check(t, { grader: "json" }, [
    [text('{ "b": 2,\n "a": 1 }\n'), '{"a":1,"b":2}', true],
    [text('"a"'), '"a"', true],
    [text("a"), '"a"', false],
    [text("{1:2}"), '{"1":2}', false],
  ]);
});

const texts = (rows) => rows.map(([output, expected, passes]) => [text(output), text(expected), passes]);

await t.test("tokens", async (t) => {
  const tokens = (settings, rows) => check(t, { grader: "tokens", ...settings }, texts(rows));
  await tokens({}, [
    [" a\r\n\t0.5000001  3.0\n", "a .5 3", true],
    ["a b c", "a b", false],
    ["a", "a b", false],
    ["A", "a", false],
    ["4000001", "4000000", false],
    ["a\u00a0b", "a b", false],
  ]);
  await tokens({ match: { ignore_case: "ascii", numbers_as_text: true } }, [
    ["YES 1", "yes 1", true],
    ["É", "é", false],
    ["1.0", "1", false],
  ]);
  await tokens({ match: { keep_spacing: true } }, [
    ["a 1.0\n", "a 1\n", true],
    ["a  1\n", "a 1\n", false],
    ["a 1", "a 1\n", false],
  ]);
  await tokens({ tolerance: { absolute: 0.1 } }, [
    ["0.05", "0", true],
    ["101", "100", false],
  ]);
  await tokens({ tolerance: { relative: 0.1 } }, [
    ["0.05", "0", false],
    ["101", "100", true],
  ]);
});

await t.test("any_of", (t) =>
  check(t, { grader: "any_of", match: { ignore_case: true } }, [
    [text("ÉTÉ\n"), '["summer","été"]', true],
    [text("2"), text('["two", 2]'), true],
    [text("one"), text("one"), true],
    [text('["a","b"]'), '["a","b"]', false],
    [text(""), "[]", false],
  ]),
);

await t.test("contains", (t) =>
  check(
    t,
    { grader: "contains" },
    texts([
      ["It is Paris.", " Paris\n", true],
      ["It is paris.", "Paris", false],
      ["anything", "", false],
    ]),
  ),
);

await t.test("counting values accepts just what JSON.parse does", async (t) => {
  const piece = fc.constantFrom(...'[ ] { } , : "a" "\\" " 1 0 - .5 e3 null'.split(" "), " ", "\n");
  const soup = fc.array(piece, { maxLength: 7 }).map((pieces) => pieces.join(""));
  const agrees = (json) => isJson(json) === (jsonIn(json) !== undefined);
  t.doesNotThrow(() => fc.assert(fc.property(fc.oneof(soup, fc.json()), agrees), { seed: 1, numRuns: 5000 }));
});

await t.test("an answer of millions of brackets is graded outside the server's process", async (t) => {
  const peakMb = () => process.resourceUsage().maxRSS / 1024;
  const before = peakMb();
  const deep = '"[" * 4000000 + "]" * 4000000';
  const programs = {
    stdio: `print(${deep})`,
    jsonl: `import json; print('{"id":"%s","output":%s}' % (json.loads(input())["id"], ${deep}))`,
  };
  for (const [calling, program] of Object.entries(programs)) {
    const { measure } = startMeasurer(t, sandbox, { benchmark: { grader: "json", interface: calling } });
    const results = await measure({ run: "python3 -S main.py", "main.py": program }, echoTests(1));
    t.same(failing(results), { 0: "wrong" }, calling);
  }
  t.ok(peakMb() - before < 250, "building that value takes several times as much");
});

/** `body` is Python that sees a request as `row`, and sets `metrics`. */
const withGrader = (t, body, { benchmark, ...sheet } = {}) =>
  startMeasurer(t, sandbox, {
    ...sheet,
    benchmark: { interface: "jsonl", grader: { command: ["python3", "-S", "grade.py"] }, ...benchmark },
    graderFiles: {
      "grade.py": `import json, sys, time
for line in sys.stdin:
    row = json.loads(line)
    ${body.replaceAll("\n", "\n    ")}
    print(json.dumps({"id": row["id"], "metrics": metrics}))`,
    },
  });

await t.test("a command grader gets the id, input, expected answer and output", async (t) => {
  const { measure } = withGrader(t, 'metrics = {"correct": 1, "|".join(map(str, row.values())): 0.5}');
  const [test] = testsOf([["in", { a: 1 }]]);
  const [result] = await measure(jsonlProgram("x = 2 ** 70"), [test]);
  t.same(result.metrics, { correct: 1, "test-1|in|{'a': 1}|1180591620717411303424": 0.5 });
});

await t.test("a metric that is no finite number never passes, under any operator", async (t) => {
  const body = 'metrics = {"other": float("nan"), **eval(row["output"])}';
  const odd = ['float("nan")', 'float("inf")', '-float("inf")', "None", '"0"', "False", "[0]"];
  const outputs = [
    "{}",
    ...odd.map((value) => `{"score": ${value}}`),
    ...[-1, 0, 1].map((n) => `{"score": ${n}}`),
  ];
  const given = outputs.map((output, at) => ({ id: `${at}`, input: "0", output: text(output) }));
  for (const [op, scores] of Object.entries({
    ">=": [0, 1],
    ">": [1],
    "<=": [-1, 0],
    "<": [-1],
    "==": [0],
  })) {
    const { measurer } = withGrader(t, body, { benchmark: { pass: { metric: "score", op, threshold: 0 } } });
    const passed = (await measurer.grade(given)).filter(({ outcome }) => outcome === "passed");
    t.same(
      passed.map(({ metrics }) => metrics.score),
      scores,
      op,
    );
  }
});

await t.test("an answer that crashes or hangs the grader fails alone", async (t) => {
  const body = `if row["output"] == "hang": time.sleep(60)
metrics = {"correct": int(int(row["output"]) == int(row["expected"]))}`;
  const { measure } = withGrader(t, body, { limits: { test_seconds: 0.2, startup_seconds: 2 } });
  const results = await measure(
    jsonlProgram('x = {"2": "boom", "5": "hang", "7": "8"}.get(x, x)'),
    echoTests(9),
  );
  t.same(failing(results), { 2: "ungraded", 5: "ungraded", 7: "wrong" });

  const fresh = withGrader(t, body);
  const all = await fresh.measure(jsonlProgram('x = "boom"'), echoTests(2));
  t.same(failing(all), { 0: "ungraded", 1: "ungraded" }, "even if every answer does");
});

await t.test("a grader that can grade nothing is our fault", async (t) => {
  const fault = (body) =>
    withGrader(t, body)
      .measure(jsonlProgram(), echoTests(2))
      .catch((error) => error);
  const unstartable = await fault("not Python at all");
  t.match([unstartable.derailed, unstartable.log], [false, /Error/]);
  const buggy = await fault('metrics = row["misspelt"]');
  t.match([buggy.derailed, buggy.log], [true, /KeyError/]);
  t.notMatch(buggy.message, /KeyError/);
});

await t.test("a pass rule on seconds needs the right answer too", async (t) => {
  const pass = { metric: "seconds", op: "<", threshold: 0.5 };
  const { measure } = startMeasurer(t, sandbox, { benchmark: { pass } });
  const results = await measure(
    { run: "sh" },
    testsOf(["echo ok", "sleep 0.6; echo ok", "true"].map((line) => [line, "ok"])),
  );
  t.same(failing(results), { 1: "slow", 2: "wrong" });
});
