import { compareNumber } from "lossless-json";
import { parseKeepingDigits } from "../../../benchmark-store/json.js";
import { type Value, valueBytes, valueText } from "../../../benchmark-store/test.js";
import { isDecimal } from "../../benchmark/fitness.js";
import { jsonIn } from "../../support/json.js";
import { pacer } from "../../support/turns.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import type { Metrics } from "../outcome.js";
import type { Grader } from "./grader.js";

type Name = Extract<BenchmarkTerms["grader"], string>;
type Terms = Pick<BenchmarkTerms, "interface" | "tolerance">;

const CORRECT: Metrics = { correct: 1 };
const INCORRECT: Metrics = { correct: 0 };

const MATCHERS: Record<Name, (output: Value, expected: Value, terms: Terms) => boolean> = {
  text: (output, expected) => sameText(output, expected, tidy),
  exact: (output, expected) => sameText(output, expected, (text) => text),
  number: (output, expected, { tolerance }) =>
    sameNumber(valueText(output).trim(), valueText(expected).trim(), tolerance),
  json(output, expected, terms) {
    if (typeof output !== "string" || typeof expected !== "string") return false;
    const json = terms.interface === "stdio" ? valueText(output).trim() : output;
    if (json === expected) return true;
    if (jsonIn(json) === undefined) return false;
    return sameValue(parseKeepingDigits(json), parseKeepingDigits(expected), terms.tolerance);
  },
};

export function builtInGrader(name: Name, terms: Terms): Grader {
  const matches = MATCHERS[name];
  return {
    async grade(attempts) {
      const pace = pacer();
      const metrics: Metrics[] = [];
      for (const { test, output } of attempts) {
        if (test.expected === undefined) metrics.push({});
        else metrics.push(matches(output, test.expected, terms) ? CORRECT : INCORRECT);
        if (output.length > 1000) await pace();
      }
      return metrics;
    },
  };
}

function sameText(output: Value, expected: Value, prepare: (text: string) => string): boolean {
  if (output === expected) return true;
  const spell = typeof output === "string" && typeof expected === "string" ? valueText : asBytes;
  return prepare(spell(output)) === prepare(spell(expected));
}

/** A character for each byte, since decoding would make different bytes equal. */
const asBytes = (value: Value): string => valueBytes(value).toString("latin1");

/** Each lookbehind keeps a long run of spaces or blank lines from being searched more than once. */
const tidy = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .replace(/(?<![ \t])[ \t]+(?=\n|$)/g, "")
    .replace(/(?<!\n)\n+$/, "");

function sameNumber(output: string, expected: string, tolerance: number): boolean {
  if (!isDecimal(output) || !isDecimal(expected)) return false;
  const [got, wanted] = [Number(output), Number(expected)];
  // Beyond what a double can tell apart, the digits decide.
  if (tolerance < Number.EPSILON || !Number.isFinite(wanted)) {
    if (got === wanted) return compareNumber(plainDecimal(output), plainDecimal(expected)) === 0;
    if (!Number.isFinite(wanted)) return false;
  }
  return Math.abs(got - wanted) <= tolerance * Math.max(1, Math.abs(wanted));
}

const plainDecimal = (decimal: string): string => decimal.replace(/^\+?(-?)/, "$10");

/** Compares what `parseKeepingDigits` gave. */
function sameValue(output: unknown, expected: unknown, tolerance: number): boolean {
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

const isNumber = (value: unknown): value is string => typeof value === "string" && value.startsWith("n");

const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;
