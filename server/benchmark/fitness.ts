import { type Test, valueText } from "../../benchmark-store/test.js";
import type { BenchmarkTerms } from "../task/sheet.js";

export const MOST_TEST_MB = 64;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export const isDecimal = (text: string): boolean => DECIMAL.test(text);

/** The built-in graders compare with an expected answer. The owner's own programs may need none. */
export const needsExpected = (terms: BenchmarkTerms): boolean =>
  typeof terms.grader === "string" && terms.interface !== "runner";

/** Why no deliverable could ever pass `test` under these terms, if that is so. */
export function unfitness({ input, expected }: Test, terms: BenchmarkTerms): string | undefined {
  if (typeof input !== "string" && terms.interface !== "stdio") {
    return `its input is not UTF-8 text, which only the stdio interface can carry`;
  }
  if (!needsExpected(terms)) return undefined;
  if (expected === undefined) return "it has no expected answer";
  if (terms.grader !== "number") return undefined;
  const text = valueText(expected).trim();
  if (isDecimal(text) && Number.isFinite(Number(text))) return undefined;
  return `the number grader needs an expected answer such as -1234.5, not ${JSON.stringify(text.slice(0, 40))}`;
}
