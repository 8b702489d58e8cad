/** What `requirements` says of each grader. */
import { DEFAULT_TOLERANCE, type GraderName } from "../../task/settings/grading.js";
import type { BenchmarkTerms } from "../../task/sheet.js";

function margin({ tolerance }: BenchmarkTerms): string {
  if (tolerance === null)
    return `${DEFAULT_TOLERANCE}, absolute or relative, but only absolute where the expected one is written as an integer`;
  if (typeof tolerance === "number") return `${tolerance}, absolute or relative`;
  return `${tolerance.absolute} absolute or ${tolerance.relative} relative`;
}

function letterCase({ match }: BenchmarkTerms): string {
  if (!match.ignore_case) return "Letter case counts.";
  return `Letter case is ignored${match.ignore_case === "ascii" ? " in A to Z" : ""}.`;
}

const TIDIED = "ignoring line-end style, spaces at the ends of lines, and blank lines at the end";

export const GRADING: Record<GraderName | "command", (terms: BenchmarkTerms) => string> = {
  text: (terms) => `The text must match, ${TIDIED}. ${letterCase(terms)}`,
  exact: () => "The bytes must match, a final line end included.",
  json: (terms) => `The JSON values must match, ignoring key order. Numbers may differ by ${margin(terms)}.`,
  number: (terms) =>
    `The answer is one finite number. It may differ from the expected one by ${margin(terms)}.`,
  tokens: (terms) =>
    [
      "The answer is split at white space, and must have the expected tokens, in order and no more.",
      terms.match.keep_spacing ? "The white space must match too." : "Any white space will do between them.",
      terms.match.numbers_as_text
        ? "Numbers are compared as text, so 1.0 is not 1."
        : `Numbers may differ by ${margin(terms)}.`,
      letterCase(terms),
    ].join(" "),
  any_of: (terms) =>
    `A test's expected answer lists the right ones. Give one: its text must match, ${TIDIED}. ${letterCase(terms)}`,
  contains: (terms) => `The answer must hold the expected text somewhere, ${TIDIED}. ${letterCase(terms)}`,
  command: () => "The owner's own program scores each answer, as the task describes.",
};
