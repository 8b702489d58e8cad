/** Runs a package's accepted solutions as a review would. They give the time limit, and one is the reference. */
import { join } from "node:path";
import type { Test } from "../../../../benchmark-store/test.js";
import { MeasuringFault } from "../../../measure/fault.js";
import type { Measurer } from "../../../measure/measurer.js";
import type { Deliverable } from "../../../measure/types.js";
import type { Sandbox } from "../../../sandbox/types.js";
import { cannotImport } from "../source.js";
import { entriesOf, type ProblemPackage } from "./package.js";
import { asDeliverable, readProgram } from "./programs.js";

export interface TimedSolution {
  zip: string;
  /** Its slowest test's. */
  seconds: number;
}

export interface SolutionTrial {
  sandbox: Sandbox;
  measurer: Measurer;
  tests: Test[];
  /** Where their zips are put. */
  dir: string;
  /** Whether one that passes is enough, since the time limit is known. */
  firstOnly: boolean;
  onProgress: (message: string) => void;
}

/** `failed` says, of each one in an installed language that did not pass here, why not. */
export async function tryAccepted(
  source: ProblemPackage,
  trial: SolutionTrial,
): Promise<{ passed: TimedSolution[]; failed: string[] }> {
  const folder = join(source.dir, "submissions", "accepted");
  const installed = (await trial.sandbox.probe()).map(({ name }) => name);
  const [passed, failed] = [[] as TimedSolution[], [] as string[]];
  for (const [at, name] of entriesOf(source.dir, folder).entries()) {
    const program = readProgram(source, join(folder, name));
    if (!program || (program.needs && !installed.includes(program.needs))) continue;
    trial.onProgress(`Running the accepted solution ${name}`);
    const deliverable = await asDeliverable(program, join(trial.dir, `${at}.zip`));
    const found = await time(deliverable, trial).catch((error: unknown) => {
      throw error instanceof MeasuringFault ? cannotImport(error.report) : error;
    });
    if (typeof found === "string") failed.push(`${name} (${found})`);
    else passed.push({ zip: deliverable.zip, seconds: found });
    if (trial.firstOnly && passed.length > 0) break;
  }
  return { passed: passed.sort((a, b) => a.seconds - b.seconds), failed };
}

/** Its slowest test's seconds, or else why it failed. */
async function time(deliverable: Deliverable, { measurer, tests }: SolutionTrial): Promise<number | string> {
  const installed = await measurer.install(deliverable);
  if (!installed.ok) return "does not compile";
  try {
    let seconds = 0;
    // One test first, since a solution in Python 2 fails them all.
    for (const some of [tests.slice(0, 1), tests.slice(1)]) {
      for (const { id, outcome, metrics } of await measurer.measureFew(installed, some)) {
        if (outcome !== "passed") return `${outcome} on ${id}`;
        seconds = Math.max(seconds, metrics.seconds ?? 0);
      }
    }
    return seconds;
  } finally {
    await installed.dispose();
  }
}

/** By the format's rule. The legacy version rounds to the nearest second, and later ones round up. */
export function timeLimitFor(
  slowestSeconds: number,
  { isLegacy, problem: { limits } }: ProblemPackage,
): number {
  if (isLegacy) return Math.max(1, Math.round(slowestSeconds * limits.time_multiplier));
  const steps = Math.ceil(
    (slowestSeconds * limits.time_multipliers.ac_to_time_limit) / limits.time_resolution,
  );
  return Math.max(1, steps) * limits.time_resolution;
}
