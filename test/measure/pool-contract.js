/** What must hold wherever batches run. `start(t, sheet)` gives what `startMeasurer` does. */
import { sha256 } from "#server/support/digest.js";
import { echoTests, failing, jsonlProgram, testsOf } from "../support/measuring.js";

const jsonl = (limits = {}, benchmark = {}) => ({ benchmark: { interface: "jsonl", ...benchmark }, limits });

export async function poolContract(t, start) {
  await t.test("stdio: each way to end is told apart", async (t) => {
    const { measure } = await start(t, { limits: { test_seconds: 0.5, output_mb: 0.01 } });
    const tests = testsOf(
      ["echo ok", "echo no", "true", "echo ok; echo why >&2; exit 3", "echo ok; sleep 60", "yes"].map(
        (line) => [line, "ok"],
      ),
    );
    const results = await measure({ run: "sh" }, tests);
    t.same(failing(results), { 1: "wrong", 2: "wrong", 3: "crash", 4: "time", 5: "output" });
    t.has(results[1], { id: "test-2", output: '"no\\n"', metrics: { correct: 0 } });
    t.equal(results[3].stderr, "why\n");
  });

  await t.test(
    "stdio: installed once, read-only after, and nothing is remembered between tests",
    async (t) => {
      const { measure } = await start(t);
      const run = "echo x >> /tmp/calls; (echo x >> built) 2>/dev/null; cat built /tmp/calls";
      const results = await measure(
        { install: "echo made >> built", run },
        testsOf(Array(4).fill(["", "made\nx"])),
      );
      t.same(failing(results), {});
    },
  );

  await t.test("stdio: text and bytes arrive as they are, other values as JSON", async (t) => {
    const { measure } = await start(t, { benchmark: { grader: "exact" } });
    const tests = testsOf([["é\r\n ", "é\r\n "], [0, '{"n":12345678901234567890.10}'], [], []]);
    tests[1].input = '{"n":12345678901234567890.10}';
    Object.assign(tests[2], { input: Buffer.from([0xff, 0]), expected: Buffer.from([0xff, 0]) });
    Object.assign(tests[3], { input: Buffer.from([0xff, 0]), expected: Buffer.from([0xfe, 0]) });
    t.same(failing(await measure({ run: "cat" }, tests)), { 3: "wrong" });
  });

  await t.test("a test's files are read-only, under random names that keep their extension", async (t) => {
    const { measure } = await start(t);
    const tests = ["cat", "dog"].map((text, at) => {
      const name = `${sha256(text)}.png`;
      const test = testsOf([[name, `${text} 1 png`]])[0];
      return { ...test, position: at, files: { [name]: Buffer.from(text) } };
    });
    const run =
      'f=$(cat); echo "$f" >&2; (echo x > "$f") 2>/dev/null; echo $(cat "$f") $(ls /inputs | wc -l) ${f##*.}';
    const results = await measure({ run }, tests);
    t.same(failing(results), {});
    t.match(results[0].stderr, /^\/inputs\/[\da-f-]{36}\.png\n$/);
  });

  await t.test(
    "jsonl: any order, other lines ignored, the first answer stands, no last line end",
    async (t) => {
      const { measure } = await start(t, jsonl());
      const main = `import json, sys
rows = [json.loads(line) for line in sys.stdin][::-1]
print('starting\\n{"id": broken\\n[1]\\n{"id": "unknown", "output": 1}')
for row in rows:
    print(json.dumps({"id": row["id"], "progress": 0.5}))
    if row["input"] == "3": print(json.dumps({"id": row["id"], "output": "early"}))
    print("\\r\\n" + json.dumps({"output": row["input"], "id": row["id"]}), end="" if row is rows[-1] else "\\r\\n")`;
      t.same(failing(await measure({ run: "python3 -S main.py", "main.py": main }, echoTests(50))), {
        3: "wrong",
      });
    },
  );

  await t.test("jsonl: numbers keep every digit, there and back", async (t) => {
    const { measure } = await start(t, jsonl({}, { grader: "json", tolerance: 0 }));
    const [same, other] = testsOf([[], []]);
    const tests = [
      { ...same, input: "[12345678901234567890]", expected: "[12345678901234567890]" },
      { ...other, input: "[12345678901234567890]", expected: "[12345678901234567891]" },
    ];
    const results = await measure(jsonlProgram(), tests);
    t.same(failing(results), { 1: "wrong" });
    t.equal(results[1].output, "[12345678901234567890]");
  });

  for (const flush of [true, false]) {
    await t.test(`jsonl: one test never fails another, ${flush ? "flushed" : "unflushed"}`, async (t) => {
      const { measure } = await start(t, jsonl({ test_seconds: 0.4, startup_seconds: 0.4, output_mb: 0.1 }));
      const body = `if x == "3": os._exit(1)
if x == "9": time.sleep(60)
if x == "14": continue
if x == "20": os._exit(0)
if x == "25": x = "big" * 50000`;
      const results = await measure(jsonlProgram(body, { flush }), echoTests(28));
      t.same(failing(results), { 3: "crash", 9: "time", 14: "silent", 20: "silent", 25: "output" });
    });
  }

  await t.test("jsonl: a slow start is allowed, and each answer renews the time", async (t) => {
    const { measure } = await start(t, jsonl({ test_seconds: 0.6, startup_seconds: 5, parallel: 1 }));
    const program = jsonlProgram("time.sleep(0.15); x = seen", { before: "time.sleep(0.8)" });
    const results = await measure(program, echoTests(6));
    t.same(results.map(({ output }) => output).sort(), ["0", "1", "2", "3", "4", "5"], "all in one start");
  });

  await t.test("jsonl: answers too large to hold together are all still graded", async (t) => {
    const { measure } = await start(t, jsonl({ parallel: 1 }));
    const results = await measure(jsonlProgram('x += " " * 5_000_000'), echoTests(6));
    t.same(failing(results), {});
  });

  await t.test("jsonl: a run that answers 3 of 10 and exits 0 passes 3", async (t) => {
    const { measure } = await start(t, jsonl());
    const results = await measure(jsonlProgram("if int(x) >= 3: continue"), echoTests(10));
    t.same(
      results.map(({ outcome }) => outcome),
      [...Array(3).fill("passed"), ...Array(7).fill("silent")],
    );
  });

  await t.test("an abort ends the measurement", async (t) => {
    const { measurer, install } = await start(t, { limits: { test_seconds: 600 } });
    const installed = await install({ run: "sleep 600" });
    await t.rejects(measurer.measureFew(installed, echoTests(3), AbortSignal.timeout(200)), {
      name: "TimeoutError",
    });
  });
}
