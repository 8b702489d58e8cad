import t from "tap";
import { jsonLines } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";

const topic = (name, count) =>
  Array.from({ length: count }, (_, i) => ({
    id: `marker-id-${name}${i}`,
    input: `${name} marker ${i}`,
    expected: `${name} marker ${i}`.toUpperCase(),
    topic: name,
  }));
const TESTS = [...topic("ants", 6), ...topic("bees", 6), ...topic("cats", 6), ...topic("rare", 2)];
const EXAMPLES = jsonLines([
  { input: "ants first", expected: "ANTS FIRST" },
  { input: "dogs", expected: "DOGS" },
]);

/** Right, except on the inputs that `cases` match. It prints whatever it is given on stderr. */
const except = (cases) =>
  running(`x=$(cat); echo "saw $x" >&2; case $x in ${cases} *) echo $x | tr a-z A-Z;; esac`);

const server = await startServer(t, {
  tests: TESTS,
  files: { "examples.jsonl": EXAMPLES },
  sheet: { benchmark: { examples: "examples.jsonl" }, limits: { test_seconds: 2 } },
});
const { app, addWorker } = server;

await t.test("feedback says what fails, how and how often, and what changed", async (t) => {
  const worker = await addWorker("learner");
  const first = await worker.submit(
    except('"ants marker"*) echo $x;; bees*0) exit 1;; bees*1) sleep 9;; rare*0) ;;'),
  );
  t.has(first, {
    status: "tested",
    verdict: "valid",
    reviewed_by: "measurement",
    tests: { total: 20, passed: 11, failed: 9 },
    benchmark_commit: app.benchmark.check(),
  });
  t.strictSame(first.base, first.tests);
  t.strictSame(first.topics, [
    { topic: "bees", failing: "a few" },
    { topic: "cats", failing: "none" },
    { topic: "(other topics)", failing: "most" },
  ]);
  t.equal(
    first.feedback,
    `## Failing topics

- (other topics): most tests fail (wrong answer).
- bees: a few tests fail (crash or no answer; over the time limit).`,
  );

  const second = await worker.submit(except("bees*[012]) exit 1;; cats*) ;; dogs) echo woof;;"));
  t.match(second.feedback, `## Since ${first.submission_id}\n\n- Solved: (other topics)\n`);
  t.match(second.feedback, "- Persists: bees (from a few to many)\n- Regressed: cats\n");
  t.match(second.feedback, /1 of 2 pass.*Diagnosis: `wrong`/s, "the examples are sealed by now");
  t.notMatch(JSON.stringify([first, second, server.logLines]), /marker|rare/i, "no hidden test is quoted");

  const stranger = await (await addWorker("stranger")).submit(RIGHT);
  t.equal(stranger.feedback, "Every hidden test passes.", "another worker's history is not compared");
});

await t.test("what cannot be installed is invalid, and what never answers is unusable", async (t) => {
  const worker = await addWorker("beginner");
  const broken = await worker.submit({
    "USAGE.md": "---\ninstall: echo no compiler; exit 7\nrun: cat\n---\n",
  });
  t.match(broken, { status: "invalid", reason: /exit code 7.*no compiler/s });
  t.match(await worker.submit({ "USAGE.md": "Pipe it to tr." }), { status: "invalid", reason: /---\nrun: / });

  const crashing = await worker.submit(running("cat >&2; exit 1"));
  t.has(crashing, { status: "unusable", verdict: "unusable", tests: null, base: null });
  t.same(crashing.topics, []);
  t.match(crashing.feedback, /no answer.*Example 1: crashed/s);
  t.notMatch(crashing.feedback, /marker/);
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 1 });
});

await t.test("a dry run shows the install and every example, and touches no hidden test", async (t) => {
  const worker = await addWorker("careful");
  const files = { "USAGE.md": "---\ninstall: echo built\nrun: tee /dev/stderr | tr a-n A-N\n---\n" };
  const checked = await worker.submit(files, { dry_run: true });
  t.has(checked, { status: "checked", examples: { total: 2, passed: 0, failed: 2 }, runs: true });
  t.match(checked.feedback, /built.*ANts FIrst.*DoGs/s);
  t.same(app.results.outcomes(checked.submission_id), []);
  t.equal(app.reviewer.report(checked.submission_id), null, "no loop ran");

  t.has(await worker.submit(running("exit 1"), { dry_run: true }), { status: "checked", runs: false });
  t.has(await worker.submit({ "USAGE.md": "Prose." }, { dry_run: true }), { status: "invalid" });
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 0 });
});

await t.test("with no examples, a dry run still shows whether `run` starts", async (t) => {
  const { submit } = await startServer(t);
  const check = (run) => submit(running(run), { dry_run: true });
  t.match(await check("./misspelt"), { status: "checked", runs: false, feedback: /misspelt: not found/ });
  t.has(await check("read word"), { runs: true }, "it may fail on an empty input");
  t.match((await check("wc -c")).feedback, /Output:\s+0$/, "and it gets no hidden input");
});

await t.test("a layer that arrives during a review is measured before it is published", async (t) => {
  const layer = (input) => ({
    problem: "p",
    method: "m",
    tests: [
      {
        id: "1",
        input: `"${input}"`,
        expected: '"?"',
        derived_from: ["base:marker-id-ants0"],
        variation: "v",
      },
    ],
  });
  // The first lands before the count is made, and the second between the count and its publication.
  const late = [layer("late"), layer("later")];
  const summary = app.results.summary.bind(app.results);
  t.teardown(() => (app.results.summary = summary));
  app.results.summary = async (...args) => {
    if (late.length > 0) await app.benchmark.addLayer(late.shift());
    return summary(...args);
  };
  const result = await server.submit(RIGHT);
  t.has(result, {
    tests: { total: 22, passed: 20 },
    base: { total: 20 },
    benchmark_commit: app.benchmark.check(),
  });
});

await t.test("rejudging uses today's benchmark, and the published result stands", async (t) => {
  const [before] = app.submissions.list({ worker: "stranger", limit: 1 }).items;
  const rejudged = await app.reviewer.rejudge(before.submission_id);
  t.has(rejudged, { tests: { total: 22, passed: 20 }, base: { total: 20, passed: 20 } });
  t.has(
    await app.reviewer.rejudge(before.submission_id),
    { tests: { total: 22 } },
    "again, nothing counts twice",
  );
  t.strictSame(app.submissions.get(before.submission_id), before);

  const [invalid] = app.submissions.list({ status: "invalid", limit: 1 }).items;
  await t.rejects(app.reviewer.rejudge(invalid.submission_id), { code: "wrong_state" });
});
