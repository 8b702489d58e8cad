import { MB } from "../support/bytes.js";
import { servicesFor } from "../task/settings/services.js";
import type { Sheet } from "../task/sheet.js";
import type { Batch, Pool } from "./batch/batch.js";
import { withStartupApart } from "./batch/startup.js";
import type { Answer } from "./outcome.js";
import { testBytes } from "./shuffle.js";
import type { Installed, TestInput } from "./types.js";

/** How a deliverable is given tests. `methods.ts` chooses one for each kind of task. */
export interface Executor {
  /** How many batches can run at once. */
  slots: () => number;
  /** The most tests in one batch. */
  maxTests: number;
  /** It runs a whole suite whatever it is handed, so a sample first would save nothing. */
  runsWhole?: boolean;
  /** One batch. A test without an answer is tried again in a smaller one; alone, it must have one. */
  execute: (tests: TestInput[], signal: AbortSignal) => Promise<(Answer | undefined)[]>;
}

/** For a suite, which gets all its tests in one batch. */
export const suiteExecutor = (execute: Executor["execute"]): Executor => ({
  slots: () => 1,
  maxTests: Infinity,
  runsWhole: true,
  execute,
});

/** The slots of one measurement share this much memory, though no batch is cut below `LEAST_BATCH`. */
const SHARED = { tests: 50_000, bytes: 48 * MB };
const LEAST_BATCH = { tests: 1000, bytes: MB };

export function poolExecutor(
  pool: Pool,
  installed: Installed,
  { benchmark, limits, services }: Sheet,
): Executor {
  const calling = benchmark.interface === "jsonl" ? "jsonl" : "stdio";
  // A call to a service does not say which test it is for, so in a batch one could spend another's.
  const oneAtATime = calling === "stdio" || servicesFor("deliverable", services).length > 0;
  const run = withStartupApart((batch, signal) => pool.run(installed, batch, signal));
  return {
    slots: () => pool.slots(),
    maxTests: oneAtATime ? 1 : Infinity,
    async execute(tests, signal) {
      const batch: Batch = {
        interface: calling,
        limits,
        inputs: tests.map(({ input }) => input),
        files: filesOf(tests),
      };
      const { outputs, failure, ending, stderr, seconds } = await run(batch, signal);
      return outputs.map((output) => {
        if (output !== null) return { output, stderr, seconds };
        return tests.length === 1 ? { failure, ending, stderr } : undefined;
      });
    },
  };
}

export function filesOf(tests: readonly TestInput[]): Record<string, Buffer> {
  const files: Record<string, Buffer> = {};
  for (const test of tests) if (test.files) Object.assign(files, test.files);
  return files;
}

/** Batches of `count` tests in all: as few as keep every slot busy, since each one pays for a start. */
export function inBatches<Item extends TestInput>(
  groups: AsyncIterable<Item[]> | Iterable<Item[]>,
  count: number,
  executor: Executor,
): AsyncGenerator<Item[]> {
  const slots = executor.slots();
  const maxTests = Math.min(
    executor.maxTests,
    count / slots,
    Math.max(LEAST_BATCH.tests, SHARED.tests / slots),
  );
  const maxBytes = Math.max(LEAST_BATCH.bytes, SHARED.bytes / slots);
  return regroup(groups, { tests: maxTests, bytes: maxBytes });
}

/** Each new group ends with the test that reaches either limit. */
export async function* regroup<Item extends TestInput>(
  groups: AsyncIterable<Item[]> | Iterable<Item[]>,
  max: { tests: number; bytes: number },
): AsyncGenerator<Item[]> {
  let [batch, bytes] = [[] as Item[], 0];
  for await (const tests of groups) {
    for (const test of tests) {
      batch.push(test);
      bytes += testBytes(test);
      if (batch.length < max.tests && bytes < max.bytes) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
  }
  if (batch.length > 0) yield batch;
}
