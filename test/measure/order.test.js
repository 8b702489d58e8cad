import { readdirSync } from "node:fs";
import fc from "fast-check";
import t from "tap";
import { runWithRetries } from "#server/measure/batch/retry.js";
import { withShuffled } from "#server/measure/shuffle.js";
import { tempDir } from "../support/files.js";
import {
  echoTests,
  failing,
  jsonlProgram,
  startMeasurer,
  startSandbox,
  testsOf,
} from "../support/measuring.js";

const sandbox = startSandbox(t);
const positions = (tests) => tests.map(({ position }) => position);
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

const deal = (dir, groups) =>
  withShuffled(groups, { spillDir: dir }, async ({ sample, piles }) => {
    const others = [];
    for await (const pile of piles()) others.push(...pile);
    return { sample, others, files: readdirSync(dir) };
  });

await t.test("the sample is fixed and spread over the base layer, and the order is fresh", async (t) => {
  const [dir, base] = [tempDir(t), echoTests(1000)];
  const first = await deal(dir, [base]);
  const second = await deal(dir, [base, testsOf(Array(500).fill(["x", "x"]), "inc-001")]);
  t.equal(first.sample.length, 20);
  t.same(new Set(second.sample), new Set(first.sample), "whatever layers were added");
  t.notSame(positions(second.sample), positions(first.sample));
  t.equal(new Set(first.sample.map(({ position }) => Math.floor(position / 200))).size, 5);
  t.same(sorted(positions([...first.sample, ...first.others])), positions(base));
  t.notSame(positions((await deal(dir, [base])).others), positions(first.others));
});

await t.test("a test's place says nothing of the next one's", async (t) => {
  const dealt = positions((await deal(tempDir(t), [echoTests(10_000)])).others);
  const rising = dealt.filter((position, at) => position < dealt[at + 1]).length / dealt.length;
  t.ok(Math.abs(rising - 0.5) < 0.05, `${rising} of neighbours rise`);
});

await t.test("tests too many for memory are shuffled as a whole, and leave no file", async (t) => {
  const padding = Buffer.alloc(50_000, 0xff);
  const groups = [0, 1, 2, 3].map((group) =>
    echoTests(500).map((test) => ({ ...test, position: group * 500 + test.position, expected: padding })),
  );
  const { sample, others, files } = await deal(tempDir(t), groups);
  t.same(files, []);
  t.same(sorted(positions([...sample, ...others])), positions(groups.flat()));
  t.ok(
    others.some(({ expected }) => expected !== padding),
    "some were read back",
  );
  t.ok(others.every(({ expected }) => expected.equals(padding)));
  t.equal(new Set(others.slice(0, 100).map(({ position }) => Math.floor(position / 500))).size, 4);
});

await t.test("a deliverable learns nothing from ids or from its place in a batch", async (t) => {
  const { measure } = startMeasurer(t, sandbox, { benchmark: { interface: "jsonl" } });
  const outputs = async () =>
    (await measure(jsonlProgram('x = request["id"]'), echoTests(200))).map((r) => r.output);
  const ids = [...(await outputs()), ...(await outputs())];
  t.equal(new Set(ids.map((id) => id.slice(0, 13))).size, 400);
  t.ok(ids.every((id) => /^"[\da-f]{16}"$/.test(id)));
  const counting = await measure(jsonlProgram("x = str(seen)"), echoTests(200));
  t.ok(Object.keys(failing(counting)).length > 185);
});

/** The tries that it takes to runWithRetries `count` items, if a try stops at the first bad one. */
async function settleWith(count, isBad, { flushed }) {
  const [tries, outcomes] = [[], new Map()];
  await runWithRetries([Array.from({ length: count }, (_, item) => item)].values(), {
    width: () => 3,
    async tryOnce(items) {
      const bad = items.findIndex(isBad);
      tries.push({ failed: bad >= 0 });
      if (items.length === 1) return [bad < 0];
      return items.map((_, at) => (bad < 0 || (flushed && at < bad) ? true : undefined));
    },
    onDone: (items, results) =>
      items.forEach((item, at) => outcomes.set(item, [...(outcomes.get(item) ?? []), results[at]])),
  });
  return { tries, outcomes };
}

await t.test(
  "splitting settles each test once, blames only the guilty, and takes under 2n tries",
  async (t) => {
    const property = fc.asyncProperty(
      fc.array(fc.boolean(), { minLength: 1, size: "medium" }),
      fc.boolean(),
      async (bad, flushed) => {
        const { tries, outcomes } = await settleWith(bad.length, (item) => bad[item], { flushed });
        return (
          tries.length < 2 * bad.length && bad.every((isBad, item) => `${outcomes.get(item)}` === `${!isBad}`)
        );
      },
    );
    await t.resolves(fc.assert(property, { seed: 1 }));

    const timeouts = async (flushed) =>
      (await settleWith(50_000, (item) => item === 31_337, { flushed })).tries.filter((x) => x.failed).length;
    t.equal(await timeouts(true), 2, "one hang among 50,000 costs two timeouts");
    t.equal(await timeouts(false), 5, "or five, if nothing is flushed");
  },
);
