/** An answer and the expected one as a built-in grader sees them, so that only what counted differs. */
import { isJson, parseKeepingDigits } from "../../../benchmark-store/json.js";
import { type Value, valueText } from "../../../benchmark-store/test.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import { isContainer, isNumber, type MatchTerms, TOKEN, TOKEN_OR_SPACE, textsOf, tidy } from "./matchers.js";
import { sameNumber } from "./numbers.js";

/** A deliverable chooses how deep its answer is, and each level costs a copy of all within it. */
const MAX_DEPTH = 100;
const MAX_INDENTED_DEPTH = 10;
const CASE_FOLDING = new Set<Terms["grader"]>(["text", "tokens", "any_of", "contains"]);

export interface AsGraded {
  actual: string;
  expected: string;
  /** Whether the two should be equal, so that where they differ is worth marking. */
  shouldMatch: boolean;
  /** Where either is not UTF-8, each character stands for a byte. */
  isBytes?: boolean;
  /** What was done to them. */
  note?: string;
}

type Terms = MatchTerms & Pick<BenchmarkTerms, "grader">;

export const asGraded = (output: Value, expected: Value, terms: Terms): AsGraded => ({
  ...viewOf(output, expected, terms),
  isBytes: typeof output !== "string" || typeof expected !== "string",
});

function viewOf(output: Value, wanted: Value, terms: Terms): AsGraded {
  const { grader, match } = terms;
  const foldsCase = match.ignore_case && CASE_FOLDING.has(grader);
  const [actual, expected] = textsOf(output, wanted, foldsCase ? match : undefined);
  const plain = { actual, expected, shouldMatch: true };
  const folded = foldsCase ? " Letter case is ignored." : "";
  switch (grader) {
    case "exact":
      return plain;
    case "text":
      return { ...plain, actual: tidy(actual), expected: tidy(expected), note: folded.trim() };
    case "number":
      return { ...plain, actual: actual.trim(), expected: expected.trim() };
    case "tokens":
      return {
        ...plain,
        ...asTokens(actual, expected, terms),
        note: `Shown as the grader's tokens, with a number that is close enough as the expected one.${folded}`,
      };
    case "json":
      return asJson(output, wanted, terms) ?? { ...plain, note: "The answer could not be read as JSON." };
    case "any_of":
      return { ...plain, shouldMatch: false, note: `The answer must be one of those expected.${folded}` };
    case "contains":
      return { ...plain, shouldMatch: false, note: `The answer must contain the expected text.${folded}` };
    default:
      return { ...plain, note: "Your own grader judged it, and may ignore some of what is marked." };
  }
}

function asTokens(actual: string, expected: string, { match, tolerance }: Terms) {
  const [pattern, gap] = match.keep_spacing ? [TOKEN_OR_SPACE, ""] : [TOKEN, " "];
  const wanted: string[] = expected.match(pattern) ?? [];
  const got = (actual.match(pattern) ?? []).map((token, at) => {
    const other = wanted[at] ?? token;
    return token !== other && !match.numbers_as_text && sameNumber(token, other, tolerance) ? other : token;
  });
  return { actual: got.join(gap), expected: wanted.join(gap) };
}

function asJson(output: Value, expected: Value, terms: Terms): AsGraded | undefined {
  if (typeof output !== "string" || typeof expected !== "string") return undefined;
  const json = terms.interface === "stdio" ? valueText(output).trim() : output;
  if (!isJson(json)) return undefined;
  const wanted = parseKeepingDigits(expected);

  /** Prints what `parseKeepingDigits` gave. `model` is the expected value at the same place. */
  function print(value: unknown, model: unknown, depth: number): string {
    if (isNumber(value)) {
      const isClose = isNumber(model) && sameNumber(value.slice(1), model.slice(1), terms.tolerance);
      return (isClose ? model : value).slice(1);
    }
    if (!isContainer(value)) return JSON.stringify(typeof value === "string" ? value.slice(1) : value);
    if (depth > MAX_DEPTH) return "…";
    const isList = Array.isArray(value);
    const indent = depth < MAX_INDENTED_DEPTH ? `\n${"  ".repeat(depth)}` : "";
    const items = (isList ? Object.keys(value) : Object.keys(value).sort()).map((key) => {
      const item = print(value[key], isContainer(model) ? model[key] : undefined, depth + 1);
      return `${indent && `${indent}  `}${isList ? "" : `${JSON.stringify(key.slice(1))}: `}${item}`;
    });
    const inside = items.length > 0 ? items.join(",") + indent : "";
    return isList ? `[${inside}]` : `{${inside}}`;
  }
  return {
    actual: print(parseKeepingDigits(json), wanted, 0),
    expected: print(wanted, undefined, 0),
    shouldMatch: true,
    note: "Shown as parsed JSON, with sorted keys, and a number that is close enough as the expected one.",
  };
}
