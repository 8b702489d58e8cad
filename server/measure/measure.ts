/** One measurement: the fixed sample and then everything else, graded in groups as answers come in. The sample is recorded first. */
import type { LayerTest } from "../../benchmark-store/test.js";
import { MB } from "../support/bytes.js";
import { yieldAlone } from "../support/turns.js";
import { runWithRetries } from "./batch/retry.js";
import { type Executor, inBatches } from "./executor.js";
import type { Answered, Grading } from "./grading.js";
import { type Answer, isAnswered, type TestResult } from "./outcome.js";
import { type ShuffledTests, shuffle, testBytes } from "./shuffle.js";
import type { MeasureOptions } from "./types.js";
import { type TestInput } from "./types.js";

/** A group costs a synced write and perhaps a grader's start. A crash loses the group being gathered. */
const GROUP = { tests: 4096, bytes: 16 * MB, waitMs: 1000 };

export async function measureShuffled(
  shuffled: ShuffledTests,
  executor: Executor,
  grading: Grading,
  options: MeasureOptions,
): Promise<{ usable: boolean }> {
  const { onResults, stopIfUnusable } = options;
  if (shuffled.sample.length === 0) return { usable: true };

  if (executor.runsWhole) {
    let all = shuffled.sample;
    for await (const pile of shuffled.piles()) all = all.concat(pile);
    await measureBatches([all].values(), executor, grading, options);
    return { usable: true };
  }

  const failure = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, failure.signal]) : failure.signal;
  const sample: TestResult[] = [];
  let [usable, anyInTime] = [false, false];
  function record(results: TestResult[]): void {
    usable ||= results.some(({ outcome }) => isAnswered(outcome));
    onResults(results);
  }

  let startRest = (): void => {};
  const mayStartRest = new Promise<void>((resolve) => (startRest = resolve));
  const sampled = measureBatches(
    inBatches([shuffled.sample], shuffled.sample.length, executor),
    executor,
    grading,
    {
      signal,
      onAnswers(answers) {
        anyInTime ||= answers.some(({ failure }) => failure !== "time");
        if (anyInTime) startRest();
      },
      onResults(results) {
        sample.push(...results);
        options.onSample?.(results);
      },
    },
  ).then(async () => {
    await grading.requireWorking(shuffled.sample, sample, signal);
    record(sample);
  });

  // One test that ends in time shows that the rest will be run, so they need not wait for the sample's slowest.
  const rest = Promise.race([mayStartRest, sampled]).then(async () => {
    if (stopIfUnusable && !anyInTime) return;
    await measureBatches(inBatches(shuffled.piles(), shuffled.others, executor), executor, grading, {
      signal,
      onResults: (results) => sampled.then(() => record(results)),
    });
  });
  await Promise.all([sampled, rest].map((part) => part.catch((error) => failure.abort(error))));
  failure.signal.throwIfAborted();
  return { usable };
}

interface Listening {
  signal?: AbortSignal;
  /** Sees each batch's answers before they are graded. */
  onAnswers?: (answers: Answer[]) => void;
  onResults: (results: TestResult[]) => Promise<void> | void;
}

async function measureBatches(
  batches: Iterator<LayerTest[]> | AsyncIterator<LayerTest[]>,
  executor: Executor,
  grading: Grading,
  { signal, onAnswers, onResults }: Listening,
): Promise<void> {
  const newGroup = () => ({ answered: [] as Answered[], bytes: 0, dueAt: performance.now() + GROUP.waitMs });
  let group = newGroup();

  async function flush(signal?: AbortSignal): Promise<void> {
    const { answered } = group;
    group = newGroup();
    if (answered.length === 0) return;
    await yieldAlone();
    const results = await grading.resultsOf(answered, signal);
    await yieldAlone();
    signal?.throwIfAborted();
    await onResults(results);
  }

  await runWithRetries<LayerTest, Answer>(batches, {
    ...retryOptions(executor, signal),
    async onDone(tests, answers, signal) {
      onAnswers?.(answers);
      for (let at = 0; at < tests.length; at++) {
        const test = tests[at] as LayerTest;
        const answer = answers[at] as Answer;
        group.answered.push({ test, answer });
        group.bytes += testBytes(test) + (answer.output?.length ?? 0);
        if (group.answered.length >= GROUP.tests || group.bytes >= GROUP.bytes) await flush(signal);
      }
      if (performance.now() >= group.dueAt) await flush(signal);
    },
  });
  await flush(signal);
}

/** Asks in a fresh random order, and gives the answers in the order of `tests`. */
export async function answerAll(
  tests: readonly TestInput[],
  executor: Executor,
  signal?: AbortSignal,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  const numbered = shuffle(tests.map((test, at) => ({ ...test, at })));
  await runWithRetries<TestInput & { at: number }, Answer>(inBatches([numbered], tests.length, executor), {
    ...retryOptions(executor, signal),
    onDone: (some, found) => some.forEach(({ at }, index) => (answers[at] = found[index] as Answer)),
  });
  return answers;
}

/** More batches than slots are under way, so that no slot waits while answers are graded or travel. */
const retryOptions = (executor: Executor, signal?: AbortSignal) => ({
  signal,
  width: () => Math.ceil(executor.slots() * 1.5),
  tryOnce: executor.execute,
});
