import { mock } from "node:test";
import { setImmediate } from "node:timers/promises";
import t from "tap";
import { createCores } from "#server/measure/cores.js";

const STEP_MS = 10;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Cores on a clock that the test moves. `started` has the worker of each job, in order. */
function simulate(t, slots) {
  mock.timers.enable({ apis: ["setTimeout"] });
  t.teardown(() => mock.timers.reset());
  let [now, running] = [0, 0];
  const cores = createCores(
    () => slots,
    () => now,
  );
  const seen = { started: [], mostAtOnce: 0 };

  /** Like a measurement, it keeps more jobs waiting than there are slots. */
  async function measure(worker, jobs, jobMs, turn) {
    async function job() {
      seen.started.push(worker);
      seen.mostAtOnce = Math.max(seen.mostAtOnce, ++running);
      await sleep(jobMs);
      running--;
    }
    const lane = async () => {
      while (jobs-- > 0) await cores.inSlot(job, { worker, ...turn });
    };
    await Promise.all(Array.from({ length: Math.ceil(slots * 1.5) }, lane));
  }

  async function msUntil(work) {
    const began = now;
    let done = false;
    void work.finally(() => (done = true));
    for (await setImmediate(); !done; await setImmediate()) {
      now += STEP_MS;
      mock.timers.tick(STEP_MS);
    }
    return now - began;
  }
  return { cores, seen, measure, msUntil };
}

for (const slots of [1, 2, 16]) {
  await t.test(`with ${slots} slots, quick tests wait for one test that hangs, and no more`, async (t) => {
    const { seen, measure, msUntil } = simulate(t, slots);
    async function review() {
      for (const tests of [1, 20, 80]) {
        await measure("quick", tests, 20);
        await sleep(100);
      }
    }
    const aloneMs = await msUntil(review());
    void measure("hanging", 2000, 10_000);
    await msUntil(sleep(20_050));
    seen.started.length = 0;

    t.ok((await msUntil(review())) <= 10_000 + aloneMs);
    t.same(seen.started, Array(101).fill("quick"));
    t.equal(seen.mostAtOnce, slots);
    await msUntil(sleep(1000));
    t.equal(seen.started.length, 101 + slots, "then the other worker has every slot again");
  });
}

await t.test("workers get equal time, however long their tests are", async (t) => {
  const { seen, measure, msUntil } = simulate(t, 2);
  void measure("long", 1000, 500);
  void measure("short", 10_000, 50);
  await msUntil(sleep(20_000));
  const msOf = (worker, jobMs) => seen.started.filter((each) => each === worker).length * jobMs;
  t.ok(Math.abs(msOf("long", 500) - msOf("short", 50)) <= 1500);
  t.ok(msOf("long", 500) + msOf("short", 50) >= 39_000, "and no slot stands idle");
});

await t.test("a long batch lends its slot to other workers, but not to its own", async (t) => {
  const { seen, measure, msUntil } = simulate(t, 1);
  void measure("batches", 5, 3_600_000, { holdMs: 1000 });
  t.equal(await msUntil(measure("quick", 3, 20)), 1060);
  await msUntil(sleep(3000));
  t.same(seen.started, ["batches", "quick", "quick", "quick"]);
});

await t.test("a job that is aborted while it waits never starts", async (t) => {
  const { cores, seen, measure, msUntil } = simulate(t, 1);
  const stop = new AbortController();
  const busy = measure("busy", 1, 100);
  const aborted = cores.inSlot(() => seen.started.push("aborted"), { signal: stop.signal });
  stop.abort(new Error("cancelled"));
  await t.rejects(aborted, { message: "cancelled" });
  await msUntil(busy);
  t.same(seen.started, ["busy"]);
});
