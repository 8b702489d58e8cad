import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { SheetFile } from "#server/task/sheet.js";
import { frozenSheet } from "#server/task/terms.js";
import { cli } from "../support/cli.js";
import { echoTests, failing, jsonlProgram, startMeasurer, startSandbox } from "../support/measuring.js";
import { makeProject, RIGHT, running, startServer } from "../support/server.js";

const sandbox = startSandbox(t);

/** `metrics` is Python that sees one request as `row`, and its whole batch as `rows`. */
const graderOf = (metrics) => ({
  "grade.py": `import json, sys
rows = [json.loads(line) for line in sys.stdin]
right = lambda row: int(row["output"] == row["expected"])
for row in rows: print(json.dumps({"id": row["id"], "metrics": ${metrics}}))`,
});
const grader = { command: ["python3", "-S", "grade.py"], files: ["grade.py"] };

await t.test("a pass rule on seconds needs a grader that says what is correct", async (t) => {
  const benchmark = { grader, pass: { metric: "seconds", op: "<", threshold: 5 } };
  const files = graderOf('{"score": right(row)}');
  await t.rejects(makeProject(t, { sheet: { benchmark }, files }), { message: /no number "correct"/ });
  const { measure } = startMeasurer(t, sandbox, { benchmark, graderFiles: files });
  t.same(failing(await measure({ run: "true" }, echoTests(1))), { 0: "wrong" });
});

await t.test(
  "the owner is told of a grader that looks at its whole batch, and of an edited one",
  async (t) => {
    const init = (metrics) => makeProject(t, { sheet: { benchmark: { grader } }, files: graderOf(metrics) });
    const overAll = await init('{"correct": sum(map(right, rows)) / len(rows)}');
    t.match(overAll.warnings.join(), /depends on the other tests in its batch/);

    const { dir, warnings } = await init('{"correct": right(row)}');
    t.same(warnings, []);
    writeFileSync(join(dir, "grade.py"), "# another grader");
    t.match(await cli(t, ["verify", dir]), { exitCode: 0, stderr: /Edits of grade.py have no effect/ });
  },
);

await t.test("under jsonl, the time for starting is no test's time", async (t) => {
  const limits = { test_seconds: 0.5, startup_seconds: 20, parallel: 1 };
  const { measure } = startMeasurer(t, sandbox, { benchmark: { interface: "jsonl" }, limits });
  t.same(failing(await measure(jsonlProgram('if x == "1": time.sleep(8)'), echoTests(3))), { 1: "time" });
  t.same(failing(await measure(jsonlProgram("time.sleep(1)"), echoTests(1))), { 0: "time" }, "even alone");
  const loadsLate = jsonlProgram("if seen == 0: time.sleep(1)", { flush: false });
  t.same(failing(await measure(loadsLate, echoTests(3))), {}, "but a start may wait for the first input");
});

await t.test("a program that crashes on the whole sample is still run on the rest", async (t) => {
  const { measurer, install } = startMeasurer(t, sandbox);
  async function measured(run) {
    const results = [];
    const onResults = (some) => results.push(...some);
    const options = { stopIfUnusable: true, onResults };
    return { ...(await measurer.measure(await install({ run }), [echoTests(22)], options)), results };
  }
  const crashing = await measured("exit 1");
  t.same([crashing.usable, crashing.results.length], [false, 22]);
  const { position } = crashing.results.at(-1);
  const lucky = await measured(`grep -x ${position}`);
  t.same([lucky.usable, Object.keys(failing(lucky.results)).length], [true, 21]);
});

await t.test("the last test cannot be retired, and an export of rejudgings has their counts", async (t) => {
  const { owner, submit } = await startServer(t);
  const [rejudged] = [await submit(running("echo ONE")), await submit(RIGHT)];
  const retire = (tests) => owner.post("/v1/admin/layers/base/retire", { tests, reason: "r" });
  t.equal((await retire(["1", "2", "3"])).status, 422);
  t.equal((await retire(["2", "3"])).status, 200);
  t.equal((await retire(["1", "2"])).status, 422);

  await owner.post(`/v1/admin/submissions/${rejudged.submission_id}/rejudge`, {});
  const rows = (await owner.get("/v1/admin/results.csv?rejudged=true")).body.trim().split("\n").slice(1);
  t.equal(rows.length, 1);
  t.match(rows[0], new RegExp(`^${rejudged.submission_id},.*,1,1,1,1,`));
});

await t.test("a harness's key that is added after init is refused", async (t) => {
  const sheet = { benchmark: { interface: "runner", runner: { test: ["true"] } } };
  const project = await makeProject(t, { sheet });
  appendFileSync(join(project.dir, "holdout.yaml"), "    seconds: 5\n");
  await t.rejects(startServer(t, { project }), { code: "terms_changed", message: /runner.seconds is 5/ });
});

await t.test("a stored tolerance that the owner never wrote is no tolerance of theirs", async (t) => {
  const written = (benchmark) => SheetFile.parse({ benchmark: { tests: "t", ...benchmark } });
  const toleranceOf = (stored, now) =>
    frozenSheet({ sheet: { benchmark: { tests: "t", ...stored } } }, written(now)).benchmark.tolerance;
  t.equal(toleranceOf({ tolerance: 1e-6 }, {}), null);
  t.equal(toleranceOf({ tolerance: 1e-6 }, { tolerance: 1e-6 }), 1e-6);
  t.equal(toleranceOf({ tolerance: 1e-6, match: {} }, {}), 1e-6, "later terms say it themselves");
});

for (const kind of ["stdio", "jsonl"]) {
  await t.test(`under ${kind}, only the owner sees how much memory a stopped program held`, async (t) => {
    const { owner, submit } = await startServer(t, {
      tests: [{ input: "a", expected: "A" }],
      sheet: { benchmark: { interface: kind }, limits: { memory_mb: 64 } },
    });
    const told = await submit(running("head -c 200M /dev/zero | tail; sleep 60"));
    const [{ outcome, ending }] = (await owner.get("/v1/admin/submissions/s001/results")).body.results;
    t.equal(outcome, "memory");
    t.ok(ending.memory_mb > 64, `${ending.memory_mb} MB`);
    t.notMatch(JSON.stringify(told), `"memory_mb"`);
  });
}
