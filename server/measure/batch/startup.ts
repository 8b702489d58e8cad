/**
 * Keeps `startup_seconds` from becoming a test's time. Under `jsonl` the wait for a first answer is a start and
 * one test together, and any test comes first once it is tried again. Two things tell them apart:
 *
 * - A program that has started quickly once gets little more than that for its later starts.
 * - After a first answer that took longer than one test may, a new start is given that input twice. The second
 *   answer has only `test_seconds`.
 */
import type { Batch, BatchResult } from "./batch.js";

type RunBatch = (batch: Batch, signal: AbortSignal) => Promise<BatchResult>;

/** How much slower than its quickest start another may be. */
const SLACK = { times: 2, seconds: 1 };

/** For one measurement. */
export function withStartupApart(run: RunBatch): RunBatch {
  let quickestSeconds = Infinity;

  const startupFor = ({ limits }: Batch): number =>
    Math.min(limits.startup_seconds, quickestSeconds * SLACK.times + SLACK.seconds);

  async function start(batch: Batch, signal: AbortSignal, moreSeconds = 0): Promise<BatchResult> {
    const limits = { ...batch.limits, startup_seconds: startupFor(batch) + moreSeconds };
    const result = await run({ ...batch, limits }, signal);
    quickestSeconds = Math.min(quickestSeconds, result.first?.seconds ?? Infinity);
    return result;
  }

  return async (batch, signal) => {
    const { test_seconds, startup_seconds } = batch.limits;
    const result = await start(batch, signal);
    const { first } = result;
    if (!first || first.seconds <= test_seconds || startup_seconds === 0) return result;

    const input = batch.inputs[first.at] as Batch["inputs"][number];
    // A program that does not flush gives both answers together, so it needs the time for both at once.
    const twice = await start({ ...batch, inputs: [input, input] }, signal, test_seconds);
    if (twice.failure === "time" && twice.outputs.includes(null))
      return { ...result, outputs: result.outputs.with(first.at, null), failure: "time" };
    return first.seconds > startupFor(batch) + test_seconds ? start(batch, signal) : result;
  };
}
