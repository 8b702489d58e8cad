import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeJwt } from "jose";
import t from "tap";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir, writeFiles } from "../support/files.js";
import { makeProject, running, startServer, startServerProcess } from "../support/server.js";

/** Echoing the input gives an AUC of 13/18, with ties. */
const TESTS = [
  [0.1, 0],
  [0.4, 0],
  [0.4, 1],
  [0.8, 1],
  [0.8, 0],
  [0.8, 1],
].map(([input, expected]) => ({ input, expected, topic: "all" }));
const AUC = { tests: TESTS, sheet: { benchmark: { score: { of: "auc" } } } };
const ECHO = running("cat");
const ECHO_LINES = running("sed -u s/input/output/");

await t.test("a task with only a score", async (t) => {
  const { submit, owner, worker, url } = await startServer(t, AUC);
  const first = await submit(ECHO);
  t.has(first, { score: 0.722, score_better: "higher", base: { passed: 6, failed: 0 } });
  t.same(first.topics, []);
  t.equal(first.feedback, "## Score\n\n0.722 (auc; higher is better).");

  const claims = decodeJwt((await worker.get("/v1/submissions/s001/attestation")).body.attestation);
  t.has(claims, { score: 0.722, score_better: "higher" });
  t.same(
    Object.keys(claims).toSorted(),
    [
      "base",
      "benchmark_commit",
      "deliverable_sha256",
      "iat",
      "iss",
      "published_at",
      "reviewed_by",
      "revision",
      "score",
      "score_better",
      "submission_id",
      "task",
      "task_sha256",
      "terms_sha256",
      "tests",
      "verdict",
      "worker",
    ],
    "a signed result holds these claims, and no other",
  );

  const skipping = await submit(running("sed s/0.4/NaN/"));
  t.equal(skipping.score, null);
  t.same(skipping.topics, []);
  t.match(skipping.feedback, "2 of 6 tests had no usable answer");

  t.has((await worker.get("/v1/requirements")).body.score, { of: "auc", better: "higher", digits: 3 });
  const { submissions } = (await owner.post("/v1/admin/rejudge", {})).body;
  t.same(
    submissions.map(({ score }) => score),
    [0.722, null],
  );
  for (const query of ["", "?rejudged=true"])
    t.match((await owner.get(`/v1/admin/results.csv${query}`)).body, /,score,[^]*,0\.722,/);

  const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
  const gate = (least) => cli(t, ["submit", tempDir(t, ECHO), "--min-score", least], { env });
  const [met, missed] = await Promise.all([gate("0.722"), gate("0.8")]);
  t.has(met, { exitCode: 0 });
  t.match(met.stdout, /tested, score 0.722\n/);
  t.has(missed, { exitCode: 1 });
  t.match(missed.stderr, "worse than --min-score 0.8");
});

await t.test("the score is the same whatever the batches, and after a kill", async (t) => {
  const tests = Array.from({ length: 300 }, (_, at) => ({
    input: Math.sin(at) * 10 ** (at % 9),
    expected: at,
  }));
  const sheet = { benchmark: { interface: "jsonl", score: { of: "rmse", digits: 15 } } };
  const project = await makeProject(t, { tests, sheet });
  const before = await startServerProcess(t, project);
  const { score, score_better } = await before.submit(ECHO_LINES);
  const figure = Math.sqrt(
    tests.reduce((sum, { input, expected }) => sum + (input - expected) ** 2, 0) / 300,
  );
  t.ok(Math.abs(score / figure - 1) < 1e-12);
  t.equal(score_better, "lower");
  t.equal((await before.submit(running("head -n 40 | sed s/input/output/"))).score, score);

  const id = await before.worker.upload(running("sleep 0.7; sed s/input/output/"));
  let stored = 0;
  for (; stored === 0; await sleep(20))
    stored = (await before.owner.get(`/v1/admin/submissions/${id}`)).body.summary.tests.total;
  await before.kill();
  t.ok(stored < 300, "it was killed halfway");
  t.equal((await (await startServer(t, { project })).worker.wait(id)).score, score);
});

await t.test("the owner's command scores the whole set", async (t) => {
  const files = {
    "worst.py":
      "import json, sys\nrows = [json.loads(line) for line in sys.stdin]\nprint('a log line')\nprint(max(abs(float(r['output']) - r['expected']) for r in rows) + len(rows))\n",
  };
  const score = { of: { command: ["python3", "worst.py"], files: ["worst.py"] }, better: "lower" };
  const { submit } = await startServer(t, { tests: TESTS, files, sheet: { benchmark: { score } } });
  t.has(await submit(ECHO), { score: 6.8, score_better: "lower", tests: { failed: 0 } });
  t.has(
    await submit(running("echo no number")),
    { status: "tested", score: null },
    "breaking it is not free",
  );
});

const GRADER = {
  command: [
    "python3",
    "-c",
    "import json, sys\nfor r in map(json.loads, sys.stdin): print(json.dumps({'id': r['id'], 'metrics': {'size': len(r['output'])}}))",
  ],
};
const WORDS = ["a", "abcd"].map((input) => ({ input, expected: input }));

await t.test("the mean of a grader's metric, with no failures where it calls nothing wrong", async (t) => {
  const benchmark = { grader: GRADER, score: { of: "mean", metric: "size" } };
  const { submit, project } = await startServer(t, { tests: WORDS, sheet: { benchmark } });
  t.same(project.warnings, []);
  t.has(await submit(ECHO), { score: 2.5, tests: { passed: 2, failed: 0 } });
});

await t.test("speed is scored against the reference, for right answers only", async (t) => {
  const benchmark = { reference: "reference", score: { of: "speedup", repeats: 3 } };
  const files = { "reference/USAGE.md": running("sleep 0.3; cat")["USAGE.md"] };
  const { submit, owner } = await startServer(t, { tests: WORDS.slice(1), files, sheet: { benchmark } });
  const quick = await submit(ECHO);
  t.ok(quick.score > 1.5, `a speed-up of ${quick.score}`);
  t.ok(quick.score_spread >= 0 && quick.score_spread <= 1);
  const [{ metrics }] = (await owner.get(`/v1/admin/submissions/${quick.submission_id}`)).body.results;
  t.equal(metrics.speedup, metrics.reference_seconds / metrics.seconds);
  t.has(await submit(running("echo wrong")), { score: null, base: { failed: 1 } });
});

await t.test("what cannot be scored is refused before anything is frozen", async (t) => {
  const labelled = (...labels) => labels.map((expected, input) => ({ input, expected }));
  for (const [benchmark, tests, message] of [
    [{ score: { of: "auc" } }, labelled(1, 1), /positive class and of another/],
    [{ score: { of: "auc" } }, labelled("cat", "dog"), /needs to know the positive class/],
    [{ score: { of: "log_loss", positive: "cow" } }, labelled("cat", "dog"), /positive class and of another/],
    [{ score: { of: "rmse" } }, labelled(1, "NaN"), /test 2 expects "NaN"/],
    [{ score: { of: "macro_f1" } }, labelled("a", ""), /test 2 expects ""/],
    [{ score: { of: "speedup" } }, WORDS, /against a reference/],
    [{ score: { of: "mean", metric: "size" } }, WORDS, /never reports "size"/],
    [{ score: { of: "mean", metric: "sise" }, grader: GRADER }, WORDS, /reports no number "sise"/],
    [{ score: { of: { command: ["true"] } } }, WORDS, /did not print a number/],
    [
      { score: { of: "mean", metric: "seconds" }, inputs: "public" },
      WORDS,
      /stored answers would be fastest/,
    ],
  ])
    await t.rejects(makeProject(t, { tests, sheet: { benchmark } }), message);

  const dir = tempDir(t, { "tests.jsonl": jsonLines(labelled("cat", "dog")) });
  const init = (...flags) =>
    cli(t, ["init", "--tests", "tests.jsonl", "--loop", "measured-review", "--score", "auc", ...flags], {
      cwd: dir,
    });
  t.match((await init()).stderr, "--positive");
  t.notOk(existsSync(join(dir, ".holdout")));
  writeFiles(dir, {
    "final.jsonl": jsonLines([
      { id: "x", input: "x", expected: "cat" },
      { id: "y", input: "y", expected: "dog" },
    ]),
  });
  const contest = ["--private", "final.jsonl", "--closes-at", "2130-06-30T23:59:00Z"];
  t.match(await init("--positive", "dog", "--inputs", "public", ...contest), {
    exitCode: 0,
    stdout: "2 private tests",
  });
});
