import t from "tap";
import { BASELINE_READINGS, confirmGain, median } from "#clients/improve/noise.js";

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

const normal = (random) => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());

/** Each gives a source of factors by which a true value is misread. */
const NOISES = {
  "even, within a third": (random) => () => 1 + (2 * random() - 1) / 3,
  "normal, with a deviation of a third": (random) => () => 1 + normal(random) / 3,
  "long-tailed": (random) => () => Math.exp(normal(random) / 3),
  "a coarse clock": (random) => () => (random() < 0.7 ? 1 : 2 / 3),
  "a load that drifts": (random) => {
    let load = 0;
    return () => {
      load = 0.9 * load + 0.14 * normal(random);
      return Math.exp(load);
    };
  },
};

/** The share of attempts kept, when each multiplies the true value by `factor`. */
async function simulate(noise, metric, factor, attempts) {
  const random = seeded(20260101);
  let kept = 0;
  let readings = 0;
  for (let attempt = 0; attempt < attempts; attempt++) {
    const misread = noise(random);
    const read = (contender) => (contender === "best" ? 100 : 100 * factor) * misread();
    const baseline = Array.from({ length: BASELINE_READINGS }, () => read("best"));
    const { keep } = await confirmGain({
      metric,
      noisy: new Set(baseline).size > 1,
      known: { best: median(baseline), attempt: read("attempt") },
      read: async (contender) => {
        readings++;
        return read(contender);
      },
      random,
    });
    kept += keep;
  }
  return { share: kept / attempts, readings: readings / attempts };
}

for (const [name, noise] of Object.entries(NOISES)) {
  await t.test(`under noise that is ${name}`, async (t) => {
    const noOp = await simulate(noise, { direction: "lower" }, 1, 2000);
    const halved = await simulate(noise, { direction: "lower" }, 0.5, 300);
    const raised = await simulate(noise, { direction: "higher" }, 1.5, 300);
    t.comment(JSON.stringify({ noOp, halved, raised }));
    t.ok(noOp.share <= 1 / 50, "at most 1 in 50 changes with no effect is kept");
    t.ok(halved.share >= 0.97, "half the time is kept");
    t.ok(raised.share >= 0.85, "half as much again is kept");
  });
}

await t.test("a metric that never varies costs two turns for a keep, and none otherwise", async (t) => {
  const exact = () => () => 1;
  t.same(await simulate(exact, { direction: "lower" }, 0.999, 1), { share: 1, readings: 4 });
  t.same(await simulate(exact, { direction: "lower" }, 1, 1), { share: 0, readings: 0 });
  t.same(await simulate(exact, { direction: "lower", repeat: false }, 0.9, 1), { share: 1, readings: 0 });
});

await t.test("a real gain that is smaller than improve_by is discarded", async (t) => {
  const slight = (random) => () => 1 + random() / 100;
  t.has(await simulate(slight, { direction: "lower", improve_by: "20%" }, 0.9, 20), { share: 0 });
});
