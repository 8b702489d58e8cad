/** How each built-in grader compares an answer with the expected one. */
import { countValues, isJson, jsonItems, parseKeepingDigits } from "../../../benchmark-store/json.js";
import { type Value, valueBytes, valueText } from "../../../benchmark-store/test.js";
import type { GraderName, MatchSettings, Tolerance } from "../../task/settings/grading.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import { sameNumber } from "./numbers.js";

export type MatchTerms = Pick<BenchmarkTerms, "interface" | "tolerance" | "match">;

const MATCHERS: Record<GraderName, (output: Value, expected: Value, terms: MatchTerms) => boolean> = {
  text: (output, expected, { match }) => sameText(output, [expected], match),
  exact: (output, expected) => output === expected || areEqual(textsOf(output, expected)),
  number: (output, expected, { tolerance }) =>
    sameNumber(valueText(output).trim(), valueText(expected).trim(), tolerance),
  json(output, expected, terms) {
    if (typeof output !== "string" || typeof expected !== "string") return false;
    const json = terms.interface === "stdio" ? valueText(output).trim() : output;
    if (json === expected) return true;
    // This bounds the memory for parsing by the size of the owner's answer, not the deliverable's.
    if ((countValues(json) ?? Infinity) > expected.length) return false;
    return sameValue(parseKeepingDigits(json), parseKeepingDigits(expected), terms.tolerance);
  },
  tokens: (output, expected, terms) => sameTokens(...textsOf(output, expected, terms.match), terms),
  any_of(output, expected, { match }) {
    const list = valueText(expected).trim();
    return sameText(output, list.startsWith("[") && isJson(list) ? jsonItems(list) : [expected], match);
  },
  contains(output, expected, { match }) {
    const [got, wanted] = textsOf(output, expected, match).map(tidy) as Texts;
    const part = wanted.replace(/^[ \t\n]+/, "");
    return part !== "" && got.includes(part);
  },
};

export const matches = (name: GraderName, output: Value, expected: Value, terms: MatchTerms): boolean =>
  MATCHERS[name](output, expected, terms);

type Texts = [output: string, expected: string];

export function textsOf(output: Value, expected: Value, match?: MatchSettings): Texts {
  const isText = typeof output === "string" && typeof expected === "string";
  const texts = [output, expected].map(isText ? valueText : asBytes);
  if (!match?.ignore_case) return texts as Texts;
  return texts.map(match.ignore_case === true && isText ? (text) => text.toLowerCase() : lowerAscii) as Texts;
}

const lowerAscii = (text: string): string => text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());

const areEqual = ([got, wanted]: string[]): boolean => got === wanted;

const sameText = (output: Value, answers: Value[], match: MatchSettings): boolean =>
  answers.some((answer) => output === answer || areEqual(textsOf(output, answer, match).map(tidy)));

/** A character for each byte, since decoding would make different bytes equal. */
const asBytes = (value: Value): string => valueBytes(value).toString("latin1");

/** Each lookbehind keeps a long run of spaces or blank lines from being searched more than once. */
export const tidy = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .replace(/(?<![ \t])[ \t]+(?=\n|$)/g, "")
    .replace(/(?<!\n)\n+$/, "");

/** White space is what C's `isspace` says, as on contest judges. */
export const TOKEN = /[^ \t-\r]+/g;
export const TOKEN_OR_SPACE = /[^ \t-\r]+|[ \t-\r]+/g;

function sameTokens(output: string, expected: string, { match, tolerance }: MatchTerms): boolean {
  const pattern = match.keep_spacing ? TOKEN_OR_SPACE : TOKEN;
  const tokens = output.matchAll(pattern);
  for (const [wanted] of expected.matchAll(pattern)) {
    const got = tokens.next().value?.[0];
    if (got === wanted) continue;
    if (got === undefined || match.numbers_as_text || !sameNumber(got, wanted, tolerance)) return false;
  }
  return tokens.next().done === true;
}

/** Compares what `parseKeepingDigits` gave. */
function sameValue(output: unknown, expected: unknown, tolerance: Tolerance): boolean {
  const pairs: [unknown, unknown][] = [[output, expected]];
  for (const [got, wanted] of pairs) {
    if (isNumber(got) && isNumber(wanted)) {
      if (!sameNumber(got.slice(1), wanted.slice(1), tolerance)) return false;
    } else if (isContainer(got) && isContainer(wanted) && Array.isArray(got) === Array.isArray(wanted)) {
      const keys = Object.keys(wanted);
      if (keys.length !== Object.keys(got).length) return false;
      for (const key of keys) pairs.push([got[key], wanted[key]]);
    } else if (got !== wanted) return false;
  }
  return true;
}

export const isNumber = (value: unknown): value is string =>
  typeof value === "string" && value.startsWith("n");

export const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;
