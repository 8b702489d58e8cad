import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import t from "tap";
import { createIdCheck } from "#server/benchmark/public-ids.js";
import { createExclusion } from "#server/measure/exclusion.js";
import { loadScorable } from "#server/measure/score/scorer.js";
import { roundScore, ScoreSettings } from "#server/task/settings/score.js";

function scorableOf(settings, expected, results) {
  const terms = { score: ScoreSettings.parse(settings), pass: { metric: "correct" } };
  const rows = results.map((result, at) => ({ test: { expected: JSON.stringify(expected[at]) }, result }));
  return loadScorable({ terms, results: { withTests: () => [rows] } }, "key", () => []);
}

const answered = (answers) => answers.map((answer) => ({ answer: JSON.stringify(answer) }));
const scoreOf = async (of, expected, answers, more) =>
  (await (await scorableOf({ of, ...more }, expected, answered(answers)))?.score()) ?? null;

const isClose = (t, found, figure, name) =>
  t.ok(
    found !== null && Math.abs(found - figure) <= 1e-9 * Math.abs(figure),
    `${name}: ${found} is ${figure}`,
  );

const python = (...args) => spawnSync("/usr/bin/python3", args, { encoding: "utf8", maxBuffer: 2 ** 26 });
const skip =
  python("-c", "import importlib.util as u; assert u.find_spec('sklearn')").status !== 0 &&
  "needs python3-sklearn";

await t.test("each measure equals scikit-learn's on its own data sets", { skip }, async (t) => {
  const { stdout, stderr } = python(join(import.meta.dirname, "sklearn_cases.py"));
  const cases = stdout.trim().split("\n");
  t.equal(cases.length, 14, stderr);
  for (const { name, of, expected, answers, figure } of cases.map((line) => JSON.parse(line)))
    isClose(t, await scoreOf(of, expected, answers), figure, `${of}, ${name}`);
});

await t.test(
  "ties, certainty, unseen classes and a single class give scikit-learn 1.2's figures",
  async (t) => {
    for (const [of, expected, answers, figure, more] of [
      ["auc", [0, 0, 1, 1, 0, 1], [0.1, 0.4, 0.4, 0.8, 0.8, 0.8], 0.7222222222222222],
      ["auc", [0, 1, 1], [-1e308, 1e308, -1e308], 0.75],
      ["auc", ["No", "Yes"], ["0.5\n", "0.5"], 0.5],
      ["auc", ["cat", "dog"], [0.9, 0.1], 1, { positive: "cat" }],
      ["log_loss", [1, 0, 1, 0], [0, 1, 1, 0.25], 18.093747212671524],
      ["log_loss", [1, 1], [0.9, 0.6], 0.30809306971190853],
      ["log_loss", ["a", "a"], [{ a: 0.9, b: 0.1 }, '{"a": 0.6, "c": 0.4}'], 0.30809306971190853],
      ["macro_f1", "aabbc".split(""), "abbdd".split(""), 0.29166666666666663],
      ["macro_f1", [1, 1, true], ["1.0", 1, "True\n"], 1],
      ["rmse", [1, 2, 3], [1.5, 2, 1], 1.1902380714238083],
    ])
      isClose(t, await scoreOf(of, expected, answers, more), figure, of);
    t.equal(await scoreOf("auc", [1, 1], [0.2, 0.7]), null, "AUC is undefined for one class");
  },
);

await t.test("huge and tiny values do not overflow", async (t) => {
  isClose(t, await scoreOf("rmse", [0, 0], [1e308, -1e308]), 1e308, "rmse");
  isClose(t, await scoreOf("mae", [0, 0], [1.5e308, -1.7e308]), 1.6e308, "mae");
  isClose(t, await scoreOf("rmse", [0, 0], [1e-200, 1e-200]), 1e-200, "rmse");
  t.equal(await scoreOf("mae", [-1e308], [1e308]), null);
  t.equal(await scoreOf("mae", [3], [3]), 0);
  t.same(
    [1.2345678e200, 0.84912, Number.MAX_VALUE, null].map((x) => roundScore(x, { digits: 3 })),
    [1.23e200, 0.849, null, null],
  );
});

await t.test("one unusable answer leaves no score, so skipping never helps", async (t) => {
  for (const of of ["auc", "log_loss", "rmse", "mae"])
    for (const answer of ["NaN", "inf", "1e999", "", null, "0.5 0.5", "0x1"])
      t.equal(await scoreOf(of, [0, 1], [0.5, answer]), null, `${of}: ${answer}`);
  for (const answer of [1.5, -0.1, [1, 1], { 1: 0.5 }, {}])
    t.equal(await scoreOf("log_loss", [0, 1], [0.5, answer]), null);
  for (const answer of [" ", null]) t.equal(await scoreOf("macro_f1", ["a", "b"], ["a", answer]), null);
  t.equal(await scorableOf({ of: "mae" }, [0, 1], [{ answer: "0" }, undefined]), null);
});

await t.test("means of a metric; a time counts only with a right answer", async (t) => {
  const results = [1, 2, 9].map((x, at) => ({
    outcome: at ? "passed" : "wrong",
    metrics: { x, seconds: x },
  }));
  isClose(
    t,
    await (await scorableOf({ of: "geomean", metric: "x" }, [], results)).score(),
    2.6207413942088964,
    "geomean",
  );
  const mean = await scorableOf({ of: "mean", metric: "x" }, [], results);
  t.equal(await mean.score(), 4);
  t.equal(await mean.score(Uint32Array.of(2, 2, 0, 0)), 5, "resampled");
  t.equal(await scorableOf({ of: "mean", metric: "seconds" }, [], results), null);
  t.equal(await scorableOf({ of: "mean", metric: "absent" }, [], results), null);
});

await t.test("ids that follow the answers are noticed", async (t) => {
  let seed = 20_240_229;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const coin = () => Number(random() < 0.5);
  function follows(testAt) {
    const check = createIdCheck();
    for (let at = 0; at < 200; at++) {
      const [id, expected] = testAt(at, coin());
      check.add({ id: String(id), expected: JSON.stringify(expected) });
    }
    return check.followAnswers();
  }
  t.ok(
    follows((at) => [at, Number(at > 190)]),
    "sorted, with a rare class",
  );
  t.ok(
    follows((at) => [at, at % 2]),
    "in turns",
  );
  t.ok(
    follows((at) => [at, at + random()]),
    "sorted numbers",
  );
  t.ok(
    follows((at, label) => [`${"np"[label]}${at}`, label]),
    "a prefix",
  );
  t.ok(
    follows((at, label) => [`${at}${"np"[label]}`, label]),
    "a suffix",
  );
  t.ok(
    follows((at) => [`${at}-word${at}-x`, `word${at}`]),
    "the answer itself",
  );
  t.notOk(follows((at, label) => [at, label]));
  t.notOk(follows((at) => [`row-${at}`, random()]));
});

await t.test("a job that must run alone waits for the others, and holds back later ones", async (t) => {
  const { together, alone } = createExclusion();
  const events = [];
  const job = (name) => async () => {
    events.push(`+${name}`);
    await new Promise(setImmediate);
    events.push(`-${name}`);
  };
  const giveUp = new AbortController();
  const jobs = [
    together(job("a")),
    together(job("b")),
    alone(job("T")),
    alone(job("X"), giveUp.signal),
    together(job("c")),
  ];
  giveUp.abort();
  await Promise.allSettled(jobs);
  t.equal(events.join(" "), "+a +b -a -b +T -T +c -c");
});

await t.test("a long install gives way to a timing, and then starts over", async (t) => {
  const { givingWay, alone } = createExclusion(1);
  const events = [];
  const install = givingWay(async (signal) => {
    if (events.push("install") > 1) return "installed";
    await once(signal, "abort");
    events.push("stopped");
    throw signal.reason;
  });
  await alone(async () => events.push("timing"));
  t.equal(await install, "installed");
  t.same(events, ["install", "stopped", "timing", "install"]);
});

await t.test("a timing that waits for a suite that hangs holds nobody else up", async (t) => {
  const { together, alone } = createExclusion(1);
  const events = [];
  const hang = new AbortController();
  const suite = together(() => once(hang.signal, "abort").then(() => events.push("suite")));
  const timing = alone(async () => events.push("timing"));
  await together(async () => events.push("test"));
  hang.abort();
  await Promise.all([suite, timing]);
  t.same(events, ["test", "suite", "timing"]);
});
