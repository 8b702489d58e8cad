/**
 * Speed as a score. For each test the deliverable, the reference and an empty command run in turns,
 * several times, while this machine's other jobs wait. The clock is the sandbox helper's, outside the
 * sandbox, and forgives nothing: a deliverable could arrange the waits that time limits forgive.
 *
 * Noise only ever adds time, so each one's fastest run counts, less the empty command's. The answer that
 * is graded is that of the fastest run, so a program cannot be quick in one run and right in another.
 */
import type { Sandbox } from "../../sandbox/types.js";
import type { Limits } from "../../task/sheet.js";
import type { Batch, BatchResult } from "../batch/batch.js";
import { runBatch } from "../batch/run-batch.js";
import type { Cores } from "../cores.js";
import { type Executor, filesOf } from "../executor.js";
import { MeasuringFault } from "../fault.js";
import type { Answer } from "../outcome.js";
import { shuffle } from "../shuffle.js";
import type { Installed } from "../types.js";

/** Starting a process varies by about this much, so a shorter time would be noise. */
const MIN_SECONDS = 0.001;

export interface Timing {
  sandbox: Sandbox;
  cores: Cores;
  limits: Limits;
  repeats: number;
  reference: Installed;
}

const secondsOf = ({ wallSeconds }: BatchResult): number => wallSeconds as number;
const fastestFirst = (runs: BatchResult[]): number[] => runs.map(secondsOf).sort((a, b) => a - b);

/** The fastest time, and by what share the middle one is slower. */
function timeOf(runs: BatchResult[], startSeconds: number): { seconds: number; spread: number } {
  const times = fastestFirst(runs).map((seconds) => Math.max(MIN_SECONDS, seconds - startSeconds));
  const seconds = times[0] as number;
  return { seconds, spread: (times[Math.floor(times.length / 2)] as number) / seconds - 1 };
}

export function timingExecutor(installed: Installed, timing: Timing): Executor {
  const { sandbox, cores, limits, repeats, reference } = timing;
  const empty = { dir: reference.dir, run: ":" };

  async function time(batch: Batch, signal: AbortSignal): Promise<Answer> {
    const [own, referenceRuns, starts] = [[], [], []] as [BatchResult[], BatchResult[], BatchResult[]];
    for (let round = 0; round < repeats; round++) {
      starts.push(await runBatch(sandbox, empty, batch, signal));
      for (const program of shuffle([installed, reference])) {
        const run = await runBatch(sandbox, program, batch, signal);
        const hasFailed = run.outputs[0] === null;
        if (hasFailed && program === installed)
          return { failure: run.failure, ending: run.ending, stderr: run.stderr };
        // A reference that is stopped at the time limit took at least that long.
        if (hasFailed && run.failure !== "time")
          throw new MeasuringFault("The reference failed while it was being timed.", run.stderr, true);
        (program === installed ? own : referenceRuns).push(run);
      }
    }
    const startSeconds = fastestFirst(starts)[0] as number;
    const [ours, ofReference] = [timeOf(own, startSeconds), timeOf(referenceRuns, startSeconds)];
    const { outputs, stderr } = own.reduce((best, run) => (secondsOf(run) < secondsOf(best) ? run : best));
    return {
      output: outputs[0] ?? undefined,
      stderr,
      seconds: ours.seconds,
      timing: {
        reference_seconds: ofReference.seconds,
        speedup: ofReference.seconds / ours.seconds,
        spread: Math.max(ours.spread, ofReference.spread),
      },
    };
  }

  return {
    slots: () => 1,
    maxTests: 1,
    async execute(tests, signal) {
      const inputs = tests.map(({ input }) => input);
      const batch: Batch = { interface: "stdio", limits, inputs, files: filesOf(tests) };
      return [await cores.alone(() => time(batch, signal), signal)];
    },
  };
}
