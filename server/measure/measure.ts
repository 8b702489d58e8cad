/** One measurement: the fixed sample, then everything else, graded in groups as answers come in. */
import { setImmediate } from "node:timers/promises";
import type { LayerTest } from "../../benchmark-store/test.js";
import { MB } from "./batch/batch.js";
import { type Deck, testBytes } from "./deck.js";
import { type Examiner, inBatches, type Question } from "./examiner.js";
import type { Grader } from "./graders/grader.js";
import { type Answered, attemptsIn } from "./judge.js";
import type { MeasureOptions } from "./measurer.js";
import { type Answer, isAnswered, type TestResult } from "./outcome.js";
import { settle, slices } from "./settle.js";

/** A group costs a synced write and perhaps a grader's start. A crash loses the group being gathered. */
const GROUP = { tests: 4096, bytes: 16 * MB, waitMs: 1000 };

export interface Setup {
  examiner: Examiner;
  grader: Grader;
  judge(answered: readonly Answered[], signal?: AbortSignal): Promise<TestResult[]>;
}

export async function measureDeck(
  deck: Deck,
  setup: Setup,
  options: MeasureOptions,
): Promise<{ usable: boolean }> {
  const sample = await measureSample(deck, setup, options.signal);
  if (sample.length === 0) return { usable: true };
  options.onResults(sample);
  if (options.stopIfUnusable && !sample.some(({ outcome }) => isAnswered(outcome))) return { usable: false };
  await measureOthers(deck, setup, options);
  return { usable: true };
}

async function measureSample({ sample }: Deck, { examiner, grader, judge }: Setup, signal?: AbortSignal) {
  const answers = await answerAll(sample, examiner, signal);
  const answered = sample.map((test, at) => ({ test, answer: answers[at] as Answer }));
  const results = await judge(answered, signal);
  await grader.requireWorking?.(attemptsIn(answered), signal);
  return results;
}

async function measureOthers(deck: Deck, { examiner, judge }: Setup, { signal, onResults }: MeasureOptions) {
  let waiting: Answered[] = [];
  let waitingBytes = 0;
  let dueAt = performance.now() + GROUP.waitMs;

  async function flush(signal?: AbortSignal): Promise<void> {
    const groups = slices(waiting, GROUP.tests);
    [waiting, waitingBytes, dueAt] = [[], 0, performance.now() + GROUP.waitMs];
    for (const group of groups) {
      onResults(await judge(group, signal));
      await setImmediate(undefined, { signal });
    }
  }

  await settle<LayerTest, Answer>(inBatches(deck.piles(), deck.others, examiner), {
    ...asking(examiner, signal),
    async onSettled(tests, answers, signal) {
      for (const [at, test] of tests.entries()) {
        const answer = answers[at] as Answer;
        waiting.push({ test, answer });
        waitingBytes += testBytes(test) + (answer.output?.length ?? 0);
      }
      const isFull = waiting.length >= GROUP.tests || waitingBytes >= GROUP.bytes;
      if (isFull || performance.now() >= dueAt) await flush(signal);
    },
  });
  await flush(signal);
}

/** Asks in the order of `tests`, and keeps every answer. */
export async function answerAll(
  tests: readonly Question[],
  examiner: Examiner,
  signal?: AbortSignal,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  const numbered = tests.map((test, at) => ({ ...test, at }));
  await settle<Question & { at: number }, Answer>(inBatches([numbered], tests.length, examiner), {
    ...asking(examiner, signal),
    onSettled: (some, found) => some.forEach(({ at }, index) => (answers[at] = found[index] as Answer)),
  });
  return answers;
}

/** More batches than slots are under way, so that no slot waits while answers are graded or travel. */
const asking = (examiner: Examiner, signal?: AbortSignal) => ({
  signal,
  width: () => Math.ceil(examiner.slots() * 1.5),
  attempt: examiner.examine,
});
