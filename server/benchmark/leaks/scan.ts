/**
 * The first half of the leak gate: finds the lines of a text that quote a hidden test.
 *
 * The text is indexed, in every reading, and the secrets stream past it once, so memory does not grow
 * with the benchmark. Four things count as a quotation, unless they are also in a public text:
 * a shared run of 24 telling characters; the same in letters and digits alone; a shared word that
 * looks like a name or a key; and a whole input, answer, id or file that is shorter than a run.
 *
 * It cannot see a paraphrase, or a value as short and plain as "42". That is the leak-reviewer's job.
 */
import { z } from "zod";
import { pacer } from "../../support/turns.js";
import { letters, lowerCase, telling } from "./fold.js";
import { createPassageIndex, type PassageIndex } from "./passages.js";
import { readingsOf } from "./readings.js";
import { eachPublicText, eachSecret, HiddenPart, type Secret, type Secrets } from "./secrets.js";

export const RUN_CHARACTERS = 24;
const SHORTEST_VALUE = 5;
const SHORTEST_PLAIN_VALUE = 8;

/** Only the owner may see more of a leak than its line. */
export const Leak = z.object({
  line: z.int().describe("Counted from 1."),
  test: z.string().describe("Such as `base:7`, or `suite:` and the path of a harness's file."),
  part: HiddenPart,
});
export type Leak = z.infer<typeof Leak>;

type Fold = (text: string) => string;
/** The first and last line that a match touches, counted from 0. */
type Span = [first: number, last: number];
/** Reports what a hidden text, folded as `fold` says, shares with the text under review. */
interface Matcher {
  fold: Fold;
  match: (folded: string, found: (shared: string, spans: Span[]) => void) => void;
}

interface Quotation extends Omit<Leak, "line"> {
  fold: Fold;
  shared: string;
  spans: Span[];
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

/** Each passage is reported once, so repeats cost nothing. */
const matcherOf = (index: PassageIndex<Span>, fold: Fold): Matcher => ({
  fold,
  match: (folded, found) =>
    index.find(folded, (spans, start, end) => found(folded.slice(start, end), spans.splice(0))),
});

function sharedRuns(readings: string[][], fold: Fold): Matcher {
  const index = createPassageIndex<Span>(RUN_CHARACTERS);
  for (const { text, span } of readings.map((lines) => join(lines, fold))) {
    stretches(text, RUN_CHARACTERS).forEach((run, at) => index.add(run, span(at, RUN_CHARACTERS)));
  }
  return matcherOf(index, fold);
}

/** Stretches inside one word: of 10 characters with a digit among them, or of 16 with a letter. */
function sharedWords(readings: string[][]): Matcher {
  const index = createPassageIndex<Span>(10);
  for (const [line, text] of readings.flatMap((lines) => [...lines.entries()])) {
    for (const word of text.match(/[\w-]+/g) ?? []) {
      for (const stretch of stretches(word, 10)) if (/\d/.test(stretch)) index.add(stretch, [line, line]);
      for (const stretch of stretches(word, 16)) if (/[a-z]/.test(stretch)) index.add(stretch, [line, line]);
    }
  }
  return matcherOf(index, telling);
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

export const linesOf = (text: string): string[] => text.split(/\r?\n/);

function matchersFor(text: string): Matcher[] {
  const distinct = new Map(readingsOf(linesOf(text)).map((lines) => [lines.join("\n"), lines]));
  const readings = [...distinct.values()].map((lines) => lines.map(lowerCase));
  return [
    sharedRuns(readings, telling),
    sharedRuns(readings, letters),
    sharedWords(readings),
    wholeValues(readings),
  ];
}

async function findQuotations(text: string, secrets: Secrets): Promise<Quotation[]> {
  const matchers = matchersFor(text);
  const quotations: Quotation[] = [];
  const pace = pacer();
  for await (const group of eachSecret(secrets)) {
    for (const { name, texts } of group) {
      for (const { part, text: hidden } of texts) {
        const kept = telling(lowerCase(hidden));
        for (const { fold, match } of matchers) {
          match(fold === telling ? kept : fold(kept), (shared, spans) =>
            quotations.push({ test: name, part, fold, shared, spans }),
          );
        }
      }
      const rest = pace();
      if (rest) await rest;
    }
  }
  return quotations;
}

async function withoutPublic(quotations: Quotation[], secrets: Secrets): Promise<Quotation[]> {
  if (quotations.length === 0) return [];
  const hidden = new Set(quotations);
  const indexes = new Map(
    [telling, letters].map((fold) => [fold, createPassageIndex<Quotation>(SHORTEST_VALUE)]),
  );
  for (const quotation of quotations) indexes.get(quotation.fold)?.add(quotation.shared, quotation);
  for await (const text of eachPublicText(secrets)) {
    const lowered = lowerCase(text);
    for (const [fold, index] of indexes)
      index.find(fold(lowered), (found) => found.splice(0).forEach((quotation) => hidden.delete(quotation)));
  }
  return [...hidden];
}

/** The lines of `text` that quote a hidden test, in order, each with the first test it quotes. */
export async function scanForLeaks(text: string, secrets: Secrets): Promise<Leak[]> {
  const leaks = new Map<number, Leak>();
  for (const { test, part, spans } of await withoutPublic(await findQuotations(text, secrets), secrets)) {
    for (const [first, last] of spans) {
      for (let line = first + 1; line <= last + 1; line++) {
        if (!leaks.has(line)) leaks.set(line, { line, test, part });
      }
    }
  }
  return [...leaks.values()].sort((a, b) => a.line - b.line);
}

/**
 * The secrets that hold `text`, whatever its case, spacing and quotes. Where it is in a file,
 * `inFile` is that file from the line where it starts.
 */
export async function* secretsHolding(
  text: string,
  secrets: Secrets,
): AsyncGenerator<{ secret: Secret; inFile?: string }> {
  const fold = (unfolded: string): string => telling(lowerCase(unfolded));
  const wanted = fold(text);
  for await (const group of eachSecret(secrets)) {
    for (const secret of group) {
      const holder = secret.texts.find((hidden) => fold(hidden.text).includes(wanted));
      if (holder?.part === "file" || holder?.part === "source") {
        const lines = linesOf(holder.text);
        let before = fold(holder.text).indexOf(wanted);
        const first = lines.findIndex((line) => (before -= fold(line).length) < 0);
        yield { secret, inFile: lines.slice(Math.max(0, first)).join("\n") };
      } else if (holder) yield { secret };
    }
  }
}
