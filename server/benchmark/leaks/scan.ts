/**
 * The first half of the leak gate: finds the lines of a text that quote a hidden test.
 *
 * The text is indexed, in every reading, and the tests stream past it once, so memory does not grow
 * with the benchmark. Four things count as a quotation, unless they are also in a public text:
 * a shared run of 24 telling characters; the same in letters and digits alone; a shared word that
 * looks like a name or a key; and a whole input, answer or id that is shorter than a run.
 *
 * It cannot see a paraphrase, or a value as short and plain as "42". That is the leak-reviewer's job.
 */
import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { testName } from "../../../benchmark-store/snapshot.js";
import { type LayerTest, type Test, type Value, valueText } from "../../../benchmark-store/test.js";
import { letters, lowerCase, telling } from "./fold.js";
import { readingsOf, unescape } from "./readings.js";
import { createWindows } from "./windows.js";

export const RUN_CHARACTERS = 24;
const SHORTEST_VALUE = 5;
const SHORTEST_PLAIN_VALUE = 8;

/** Only the owner may see more of a leak than its line. */
export const Leak = z.object({
  line: z.int().describe("Counted from 1."),
  test: z.string(),
  part: z.enum(["input", "expected", "id"]),
});
export type Leak = z.infer<typeof Leak>;

export interface ScanSources {
  hidden: AsyncIterable<LayerTest[]> | Iterable<LayerTest[]>;
  /** What the worker already has: the task, the public examples, the names of topics. */
  publicTexts: string[];
}

type Fold = (text: string) => string;
/** The first and last line that a match touches, counted from 0. */
type Span = [first: number, last: number];
/** Reports what a hidden text, folded as `fold` says, shares with the text under review. */
interface Matcher {
  fold: Fold;
  match: (folded: string, found: (shared: string, spans: Span[]) => void) => void;
}

interface Joined {
  text: string;
  span: (start: number, length: number) => Span;
}

function join(lines: string[], fold: Fold): Joined {
  const folded = lines.map(fold);
  const lineOf = folded.flatMap((line, index) => Array<number>(line.length).fill(index));
  return {
    text: folded.join(""),
    span: (start, length) => [lineOf[start] ?? 0, lineOf[start + length - 1] ?? 0],
  };
}

const stretches = (text: string, width: number): string[] =>
  Array.from({ length: text.length - width + 1 }, (_, at) => text.slice(at, at + width));

function sharedRuns(readings: string[][], fold: Fold): Matcher {
  const windows = createWindows<Span>(RUN_CHARACTERS);
  for (const { text, span } of readings.map((lines) => join(lines, fold))) {
    stretches(text, RUN_CHARACTERS).forEach((run, at) => windows.add(run, span(at, RUN_CHARACTERS)));
  }
  return { fold, match: (folded, found) => windows.take(folded, found) };
}

/** Stretches of `width` characters, inside one word, that match `shape`. */
function sharedWords(readings: string[][], width: number, shape: RegExp): Matcher {
  const windows = createWindows<Span>(width);
  for (const [line, text] of readings.flatMap((lines) => [...lines.entries()])) {
    const inWords = (text.match(/[\w-]+/g) ?? []).flatMap((word) => stretches(word, width));
    for (const stretch of inWords) if (shape.test(stretch)) windows.add(stretch, [line, line]);
  }
  return { fold: telling, match: (folded, found) => windows.take(folded, found) };
}

/** A short word, a short number or a bit of punctuation turns up in any prose by chance. */
const isDistinctive = (value: string): boolean =>
  value.length >= SHORTEST_PLAIN_VALUE ||
  (value.length >= SHORTEST_VALUE && !/^(\p{L}+\.?|-?[\d.,]+|[^\p{L}\d]+)$/u.test(value));

function wholeValues(readings: string[][]): Matcher {
  const joined = readings.map((lines) => join(lines, telling));
  const pieces = new Set(joined.flatMap(({ text }) => stretches(text, SHORTEST_VALUE)));
  const reported = new Set<string>();
  const mayOccur = (value: string): boolean =>
    pieces.has(value.slice(-SHORTEST_VALUE)) && pieces.has(value.slice(0, SHORTEST_VALUE));
  return {
    fold: telling,
    match(value, found) {
      if (value.length >= RUN_CHARACTERS || !mayOccur(value)) return;
      if (reported.has(value) || !isDistinctive(value)) return;
      for (const { text, span } of joined) {
        for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length)) {
          reported.add(value);
          found(value, [span(at, value.length)]);
        }
      }
    },
  };
}

/** A value's text. The strings inside a JSON object or list are also read without their escapes. */
export function textsOf(value: Value | undefined): string[] {
  if (value === undefined) return [];
  const text = valueText(value);
  return text === value && text.includes("\\") ? [text, unescape(text)] : [text];
}

export const publicTextsOf = (task: string, examples: readonly Test[]): string[] => [
  task,
  ...examples.flatMap(({ input, expected }) => [...textsOf(input), ...textsOf(expected)]),
];

export const linesOf = (text: string): string[] => text.split(/\r?\n/);

function matchersFor(text: string): Matcher[] {
  const distinct = new Map(readingsOf(linesOf(text)).map((lines) => [lines.join("\n"), lines]));
  const readings = [...distinct.values()].map((lines) => lines.map(lowerCase));
  return [
    sharedRuns(readings, telling),
    sharedRuns(readings, letters),
    sharedWords(readings, 10, /\d/),
    sharedWords(readings, 16, /[a-z]/),
    wholeValues(readings),
  ];
}

/** The lines of `text` that quote a hidden test, in order, each with the first test it quotes. */
export async function scanForLeaks(text: string, { hidden, publicTexts }: ScanSources): Promise<Leak[]> {
  const matchers = matchersFor(text);
  const publicText = lowerCase(publicTexts.join("\n"));
  const known = new Map([telling, letters].map((fold) => [fold, fold(publicText)]));
  const leaks = new Map<number, Leak>();

  function compare(test: LayerTest, part: Leak["part"], hiddenText: string): void {
    const kept = telling(lowerCase(hiddenText));
    for (const { fold, match } of matchers) {
      match(fold === telling ? kept : fold(kept), (shared, spans) => {
        if (known.get(fold)?.includes(shared)) return;
        for (const [first, last] of spans) {
          for (let line = first + 1; line <= last + 1; line++) {
            if (!leaks.has(line)) leaks.set(line, { line, test: testName(test), part });
          }
        }
      });
    }
  }

  for await (const tests of hidden) {
    for (const [index, test] of tests.entries()) {
      for (const input of textsOf(test.input)) compare(test, "input", input);
      for (const expected of textsOf(test.expected)) compare(test, "expected", expected);
      for (const id of [test.id, testName(test)]) compare(test, "id", id);
      if (index % 256 === 255) await setImmediate();
    }
  }
  return [...leaks.values()].sort((a, b) => a.line - b.line);
}
