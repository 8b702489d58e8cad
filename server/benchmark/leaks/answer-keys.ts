/**
 * Finds answer keys: short inputs or ids, each beside its answer, several close together.
 *
 * One such pair can occur by chance, and a list of ids or a file of guesses holds many. So each test also
 * has a decoy, the answer of another test. Chance pairs a test with its decoy about as often as with its
 * answer. An answer key hardly ever does.
 */
import { WORD_LENGTH } from "./fold.js";
import { createPassageIndex } from "./passages.js";

const MIN_PAIRS = 10;
const PAIRS_PER_DECOY = 10;
const NEARBY = 200 * WORD_LENGTH;
const MAX_ANSWER = 64 * WORD_LENGTH;
/** Where an answer may be, in words: just before its test (-1), or after it with up to three between. */
const PLACES = [-1, 0, 1, 2, 3];

/** All text here is folded into words. */
interface Entry {
  name: string;
  by: "input" | "id";
  answer: string;
}

interface Pair {
  entry: Entry;
  start: number;
  end: number;
  answerStart: number;
  isDecoy: boolean;
}

/** With `areAllTests`, a benchmark of fewer than ten tests is found when each input is next to its answer. */
export function createAnswerKeys(areAllTests: boolean) {
  const index = createPassageIndex<Entry>(3 * WORD_LENGTH);
  /** Each different answer, in the order met, with its place in that order. */
  const answers: string[] = [];
  const answerNumbers = new Map<string, number>();
  let inputs = 0;

  /** Gives whether the test has an answer to look for. */
  function add(name: string, keys: { input: string; id: string }, whole: string): boolean {
    const answer = whole.slice(0, MAX_ANSWER);
    if (!answer) return false;
    if (!answerNumbers.has(answer)) answerNumbers.set(answer, answers.push(answer) - 1);
    for (const by of ["input", "id"] as const) index.add(keys[by], { name, by, answer });
    if (keys.input) inputs++;
    return true;
  }

  /** The pairs in `text`, sorted by the layout of the file that would explain them. */
  function pairsByLayout(text: string): Map<string, Pair[]> {
    const layouts = new Map<string, Pair[]>();
    index.find(text, (entries, start, end) => {
      // Tests that differ only in punctuation have the same words, and a few of them are evidence enough.
      for (const entry of entries.slice(0, 4)) {
        const decoy = answers[((answerNumbers.get(entry.answer) as number) + 1) % answers.length] as string;
        for (const place of PLACES) {
          const answerStart = end + place * WORD_LENGTH;
          const isThere = (answer: string): boolean =>
            place < 0 ? text.endsWith(answer, start) : text.startsWith(answer, answerStart);
          const isRight = isThere(entry.answer);
          if (!isRight && !isThere(decoy)) continue;
          const layout = `${entry.by} ${place}`;
          const pair = { entry, start, end, isDecoy: !isRight, answerStart };
          if (place < 0) pair.answerStart = start - entry.answer.length;
          if (!layouts.get(layout)?.push(pair)) layouts.set(layout, [pair]);
        }
      }
    });
    return layouts;
  }

  /** The right pairs of a cluster, if they are an answer key. */
  function keyIn(cluster: Pair[], minPairs: number): Pair[] {
    // In a list of numbers, what looks like one test's answer is only the next test.
    const starts = new Set(cluster.map(({ start }) => start));
    const right = cluster.filter(({ isDecoy, answerStart }) => !isDecoy && !starts.has(answerStart));
    const isKey =
      right.length >= PAIRS_PER_DECOY * (cluster.length - right.length) &&
      new Set(right.map(({ entry }) => entry.name)).size >= minPairs &&
      new Set(right.map(({ entry }) => entry.answer)).size >= Math.min(2, answers.length);
    return isKey ? right : [];
  }

  function find(text: string, found: (name: string, start: number) => void): void {
    for (const [layout, pairs] of pairsByLayout(text)) {
      const isAdjacent = layout === "input -1" || layout === "input 0";
      const minPairs = areAllTests && isAdjacent ? Math.min(MIN_PAIRS, inputs) : MIN_PAIRS;
      pairs.sort((a, b) => a.start - b.start);
      let first = 0;
      for (const [at, { end }] of pairs.entries()) {
        if ((pairs[at + 1]?.start ?? Number.POSITIVE_INFINITY) - end <= NEARBY) continue;
        for (const { entry, start } of keyIn(pairs.slice(first, at + 1), minPairs)) found(entry.name, start);
        first = at + 1;
      }
    }
  }

  return { add, find };
}
