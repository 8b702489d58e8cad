import t from "tap";
import { slices } from "#server/measure/batch/retry.js";
import { measureLacking } from "#server/measure/lacking.js";
import { createResults } from "#server/measure/results/results.js";
import { shuffle } from "#server/measure/shuffle.js";
import { openDatabase } from "#server/support/database.js";
import { allPages } from "#server/support/paging.js";
import { echoTests, jsonlProgram, startMeasurer, startSandbox, testsOf } from "../support/measuring.js";

const sandbox = startSandbox(t);
const results = createResults({ db: openDatabase(":memory:", "holdout") });

const layerOf = (id, tests, retired = []) => ({
  id,
  tests,
  active: tests - retired.length,
  retiredIds: new Set(retired),
});

const resultOf = (layer, position, outcome, more) => ({
  layer,
  position,
  id: `t${position}`,
  outcome,
  metrics: {},
  ...more,
});

async function listed(key, layers, request) {
  const all = [];
  for await (const result of allPages((cursor) =>
    results.list(key, layers, { limit: 1000, ...request, cursor }),
  ))
    all.push(result);
  return all;
}

await t.test("counts follow the benchmark as tests are retired and layers are added", async (t) => {
  results.record("a", [
    resultOf("base", 2, "crash", { topic: "x", stderr: "why" }),
    resultOf("base", 0, "passed", { topic: "x", metrics: { f1: 1 }, output: '"right"' }),
  ]);
  results.record("a", [
    resultOf("base", 1, "wrong", { metrics: { f1: 0.5 }, output: '"no"' }),
    resultOf("staged", 0, "passed"),
  ]);
  const base = layerOf("base", 3);
  const tally = { total: 3, passed: 1, failed: 2, outcomes: { passed: 1, wrong: 1, crash: 1 } };
  t.same(await results.summary("a", [base]), {
    tests: tally,
    base: tally,
    lacking: 0,
    layers: [{ layer: "base", ...tally }],
    topics: [
      { topic: null, total: 1, passed: 0, failed: 1, outcomes: { wrong: 1 } },
      { topic: "x", total: 2, passed: 1, failed: 1, outcomes: { passed: 1, crash: 1 } },
    ],
    metrics: [{ name: "f1", mean: 0.75, count: 2 }],
  });
  t.match(await listed("a", [base]), [{ output: undefined }, { output: "no" }, { stderr: "why" }]);

  const later = [layerOf("base", 3, ["t1"]), layerOf("inc-001", 1)];
  t.has(await results.summary("a", later), {
    tests: { total: 2, passed: 1 },
    lacking: 1,
    metrics: [{ mean: 1 }],
  });
  results.renameLayer("a", "staged", "inc-001");
  t.has(await results.summary("a", later), {
    tests: { total: 3, passed: 2 },
    base: { total: 2 },
    lacking: 0,
  });
  t.same(
    (await listed("a", later, { limit: 1 })).map((r) => `${r.layer}:${r.id}`),
    ["base:t0", "base:t2", "inc-001:t0"],
  );
  t.has(await results.summary("a", [base, { ...later[1], active: 0 }]), { tests: { total: 3 }, lacking: 0 });

  t.has(await results.summary("a-rejudged", [base]), { tests: { total: 0 }, lacking: 3 });
  results.remove("a", "inc-001");
  t.has(await results.summary("a", later), { tests: { total: 2 }, lacking: 1 });
});

await t.test("results that came in any order are listed in the benchmark's", async (t) => {
  const all = Array.from({ length: 20_000 }, (_, at) =>
    resultOf("base", at, at % 3 ? "passed" : "wrong", {
      topic: `n${at % 2}`,
      output: `"${"x".repeat(3000)}"`,
      metrics: { huge: 1e308 },
    }),
  );
  for (const group of slices(shuffle([...all]), 3000)) results.record("b", group);
  const layers = [layerOf("base", all.length)];
  const failed = await listed("b", layers, { failing: true });
  t.equal(
    failed.map((r) => r.position).join(),
    all
      .filter((_, at) => at % 3 === 0)
      .map((r) => r.position)
      .join(),
  );
  t.same(
    failed.flatMap(({ output }) => output?.length ?? []),
    Array(1000).fill(2000),
    "outputs are bounded",
  );
  t.equal(
    failed.findIndex(({ output }) => !output),
    1000,
    "and are those of the first failures",
  );
  t.same(results.answer("b", failed[999]), { value: all[0].output, isCut: false });
  t.has(results.one("b", all[12_345]), { id: "t12345", outcome: "wrong" });
  t.equal((await listed("b", layers, { failing: true, topic: "n1" })).length, 3333);
  t.same(await listed("b", layers, { layer: "inc-001" }), []);
  t.ok(Number.isFinite((await results.summary("b", layers)).metrics[0].mean));
});

await t.test("whole answers are kept as far as a layer has room, and their starts after that", async (t) => {
  const output = JSON.stringify("x".repeat(250_000));
  const all = Array.from({ length: 40 }, (_, at) => resultOf("base", at, "wrong", { output }));
  for (const group of slices(all.toReversed(), 7)) results.record("large", group);
  t.same(
    all.map((result) => results.answer("large", result).isCut),
    all.map((_, at) => at >= 33),
  );
});

await t.test(
  "an interrupted measurement goes on from what was stored, counting each test once",
  async (t) => {
    const { measurer, install } = startMeasurer(t, sandbox, { benchmark: { interface: "jsonl" } });
    const measurement = { key: "c", installed: await install(jsonlProgram()), tests: [echoTests(12_000)] };
    const layers = [layerOf("base", 12_000)];
    const stop = new AbortController();
    let groups = 0;
    const interrupted = {
      ...results,
      record: (...args) => (results.record(...args), ++groups === 2 && stop.abort()),
    };
    await t.rejects(
      measureLacking({ measurer, results: interrupted }, { ...measurement, signal: stop.signal }),
    );
    const { lacking } = await results.summary("c", layers);
    t.ok(lacking > 0 && lacking < 11_980);

    for (const _again of [1, 2]) {
      t.same(await measureLacking({ measurer, results }, measurement), { usable: true });
      t.has(await results.summary("c", layers), { tests: { total: 12_000, passed: 12_000 }, lacking: 0 });
    }
  },
);

await t.test(
  "a deliverable that answers none of the sample is unusable, however many tests there are",
  async (t) => {
    const layers = [layerOf("base", 50_000)];
    const limits = { test_seconds: 0.1, startup_seconds: 0, parallel: 10 };
    for (const calling of ["stdio", "jsonl"]) {
      const { measurer, install } = startMeasurer(t, sandbox, { benchmark: { interface: calling }, limits });
      const measurement = {
        key: calling,
        installed: await install({ run: "sleep 60" }),
        tests: [echoTests(50_000)],
      };
      for (const _afterRestart of [1, 2]) {
        t.same(await measureLacking({ measurer, results }, measurement), { usable: false });
        t.same((await results.summary(calling, layers)).tests.outcomes, { time: 20 });
      }
    }
  },
);

await t.test("wrong answers are answers", async (t) => {
  const { measurer, install } = startMeasurer(t, sandbox);
  const measurement = {
    key: "d",
    installed: await install({ run: "true" }),
    tests: [testsOf(Array(22).fill(["", "x"]))],
  };
  t.same(await measureLacking({ measurer, results }, measurement), { usable: true });
  t.same((await results.summary("d", [layerOf("base", 22)])).tests.outcomes, { wrong: 22 });
});
