/** One measurement: the fixed sample, then everything else, graded in groups as answers come in. */
import type { LayerTest } from "../../benchmark-store/test.js";
import { MB } from "../support/bytes.js";
import { ownTurn } from "../support/turns.js";
import { type Deck, shuffle, testBytes } from "./deck.js";
import { type Examiner, inBatches, type Question } from "./examiner.js";
import type { Answered, Judge } from "./judge.js";
import type { MeasureOptions } from "./measurer.js";
import { type Answer, isAnswered, type TestResult } from "./outcome.js";
import { settle } from "./settle.js";

/** A group costs a synced write and perhaps a grader's start. A crash loses the group being gathered. */
const GROUP = { tests: 4096, bytes: 16 * MB, waitMs: 1000 };

export async function measureDeck(
  deck: Deck,
  examiner: Examiner,
  judge: Judge,
  options: MeasureOptions,
): Promise<{ usable: boolean }> {
  const { signal, onResults, stopIfUnusable } = options;
  if (deck.sample.length === 0) return { usable: true };

  const sample: TestResult[] = [];
  const sampling = { signal, onResults: (results: TestResult[]) => sample.push(...results) };
  await measureBatches(inBatches([deck.sample], deck.sample.length, examiner), examiner, judge, sampling);
  await judge.requireWorking(deck.sample, sample, signal);
  onResults(sample);
  if (stopIfUnusable && !sample.some(({ outcome }) => isAnswered(outcome))) return { usable: false };

  await measureBatches(inBatches(deck.piles(), deck.others, examiner), examiner, judge, options);
  return { usable: true };
}

async function measureBatches(
  batches: AsyncIterator<LayerTest[]>,
  examiner: Examiner,
  judge: Judge,
  { signal, onResults }: MeasureOptions,
): Promise<void> {
  const newGroup = () => ({ answered: [] as Answered[], bytes: 0, dueAt: performance.now() + GROUP.waitMs });
  let group = newGroup();

  async function flush(signal?: AbortSignal): Promise<void> {
    const { answered } = group;
    group = newGroup();
    if (answered.length === 0) return;
    await ownTurn();
    const results = await judge.resultsOf(answered, signal);
    await ownTurn();
    signal?.throwIfAborted();
    onResults(results);
  }

  await settle<LayerTest, Answer>(batches, {
    ...asking(examiner, signal),
    async onSettled(tests, answers, signal) {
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
  tests: readonly Question[],
  examiner: Examiner,
  signal?: AbortSignal,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  const numbered = shuffle(tests.map((test, at) => ({ ...test, at })));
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
