import { existsSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Lab } from "../lab.js";
import { bundleOf, MODULES_DIR, REAL_FIXES, type RealFix } from "../real-fixes.js";
import { percentile, type Row, type Trial, timed } from "../row.js";
import { init, serve } from "../validator.js";

const ALLOWANCE_MS = 500;
const MAX_RATIO = 10;

/** The row shows sums, but its target is about each repository. */
const times = new Map(
  REAL_FIXES.map(({ name }) => [name, { ours: [] as number[], baseline: [] as number[] }]),
);

async function prepareFix(
  lab: Lab,
  { name, fix, setup, direct }: RealFix,
): Promise<Record<"ours" | "baseline", Trial>> {
  if (!existsSync(bundleOf(name))) throw new Error(`${bundleOf(name)} is absent.`);
  const cwd = lab.folder();
  await lab.run(["git", "clone", "-q", bundleOf(name), cwd]);
  await lab.run(["sh", "-ec", `git checkout -q ${fix}; ${setup}`], { cwd });
  const sheet = {
    budget: 1000,
    attempts: 1000,
    benchmark: { tests: cwd, repository: { fix, setup } },
    runtime: { mounts: [MODULES_DIR] },
    review: { loop: "measured-review" },
  };
  const project = await init(lab, lab.folder({ "holdout.yaml": stringify(sheet), "task.md": "Fix it.\n" }));
  const { review } = await serve(lab, project);
  const patch = join(lab.folder(), "fix.patch");
  await lab.run(["git", "diff", `--output=${patch}`, `${fix}^`, fix], { cwd });
  // Some of humanize's tests fail for want of a plugin, here as in Holdout.
  return {
    ours: () => review(patch),
    baseline: () => timed(() => lab.run(["sh", "-c", `${direct}; [ $? -le 1 ]`], { cwd })),
  };
}

export const repositoryRow: Row = {
  name: "repository",
  work: "Three real fixes (pytest, mocha, vitest), from upload to verdict",
  baseline: "their suites, run directly",
  target: {
    text: `the median at most 2x its time and ${ALLOWANCE_MS} ms, and none over ${MAX_RATIO}x`,
    judge() {
      const each = [...times].map(([name, { ours, baseline }]) => ({
        name,
        ours: percentile(ours, 0.5),
        baseline: percentile(baseline, 0.5),
      }));
      const excess = each.map(({ ours, baseline }) => ours - 2 * baseline);
      return {
        figure: each
          .map(({ name, ours, baseline }) => `${name} ${Math.round(ours)} ms to ${Math.round(baseline)}`)
          .join(", "),
        met:
          percentile(excess, 0.5) <= ALLOWANCE_MS &&
          each.every(({ ours, baseline }) => ours <= MAX_RATIO * baseline),
      };
    },
  },
  async prepare(lab) {
    const trials = new Map<string, Awaited<ReturnType<typeof prepareFix>>>();
    for (const fix of REAL_FIXES) trials.set(fix.name, await prepareFix(lab, fix));
    const all =
      (side: "ours" | "baseline"): Trial =>
      async () => {
        let sum = 0;
        for (const [name, trial] of trials) {
          const ms = await trial[side]();
          times.get(name)?.[side].push(ms);
          sum += ms;
        }
        return sum;
      };
    return { ours: all("ours"), baseline: all("baseline") };
  },
};
