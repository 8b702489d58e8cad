/** What is certainly wrong with a test. What only may be wrong is in test-warnings.ts. */
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import { jsonIn } from "../support/json.js";
import type { BenchmarkTerms } from "../task/sheet.js";

export const MAX_TEST_MB = 64;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export const isDecimal = (text: string): boolean => DECIMAL.test(text);

export const isNumberList = (text: string): boolean => /\s/.test(text) && text.split(/\s+/).every(isDecimal);

/** The built-in graders compare with an expected answer. The owner's own programs may need none. */
export const needsExpected = (terms: BenchmarkTerms): boolean =>
  typeof terms.grader === "string" && terms.interface !== "runner";

/** Why no deliverable could ever pass `test` under these terms, or every one would, if that is so. */
export function whyInvalid({ input, expected }: Test, terms: BenchmarkTerms): string | undefined {
  if (typeof input !== "string" && terms.interface !== "stdio") {
    return `its input is not UTF-8 text, which only the stdio interface can carry`;
  }
  if (!needsExpected(terms)) return undefined;
  if (expected === undefined) return "it has no expected answer";
  if (typeof expected !== "string" && terms.interface !== "stdio")
    return "its expected answer is not UTF-8 text, which only the stdio interface can carry";
  return ANSWER_RULES[terms.grader as string]?.(expected);
}

const ANSWER_RULES: Record<string, (expected: Value) => string | undefined> = {
  number(expected) {
    const text = valueText(expected).trim();
    if (isDecimal(text) && Number.isFinite(Number(text))) return undefined;
    const problem = `the number grader needs an expected answer such as -1234.5, not ${JSON.stringify(text.slice(0, 40))}`;
    return isNumberList(text) ? `${problem}. The tokens grader compares several numbers` : problem;
  },
  any_of(expected) {
    const answers = jsonIn(valueText(expected));
    return Array.isArray(answers) && answers.length === 0 ? "its list of answers is empty" : undefined;
  },
  contains: (expected) =>
    valueText(expected).trim() === ""
      ? "its expected text is empty, and every answer contains that"
      : undefined,
};
