/**
 * The check before tests are frozen or added, whatever format they came in: what may make a test
 * unpassable for a right program, or pointless. Each kind of doubt gives one warning that names its tests.
 */
import { crc32 } from "node:zlib";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import { MB } from "../support/bytes.js";
import { jsonIn } from "../support/json.js";
import type { BenchmarkTerms } from "../task/sheet.js";
import { isDecimal, isNumberList, needsExpected } from "./fitness.js";
import { sampleList } from "./sample-list.js";

interface Context {
  terms: BenchmarkTerms;
  examples?: readonly Test[];
  outputMb?: number;
  /** Whether the tests join others, and so may well share one answer. */
  isLayer?: boolean;
  isTable?: boolean;
}

/** A test with an expected answer. `answer` is that answer as text. */
interface Case {
  input: Value;
  expected: Value;
  answer: string;
}

interface Doubt {
  /** The built-in graders that it holds for. By default, all. */
  graders?: string[];
  /** Only where a deliverable prints its answer, and does not send it as JSON. */
  stdioOnly?: boolean;
  /** The least share of the tests for which it must hold. */
  minShare?(context: Context): number;
  holds(test: Case, context: Context): boolean;
  /** `tests` is such as `2 tests: a, b`. */
  warning(tests: string): string;
}

const TEXTUAL = ["text", "exact", "tokens", "contains"];
const MIN_TESTS_FOR_ONE_ANSWER = 5;
const ASSERTION =
  /^((not-)?(equals|i?contains(-any|-all|-json)?|regex|starts-with|javascript|python|fn|eval|grade|llm-rubric|factuality|model-graded-[\w-]+|similar|levenshtein|rouge-n)(\([\d.]+\))?:|(not-)?(is|contains)-json$|file:\/\/\S+\.(js|py)\b)/;
const SPREADSHEET_ERROR = /^(#(N\/A|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!)|=[A-Z]+\(.*\))$/;
/** At either end of an answer, where nobody sees it. */
const INVISIBLE = /^[\u00A0\u200B\uFEFF]|[\u00A0\u200B\uFEFF][\r\n]{0,2}$/;

const DOUBTS: Doubt[] = [
  {
    graders: ["text", "exact", "tokens", "any_of"],
    // Outside a table an empty answer was written on purpose, and a large benchmark may well have one.
    minShare: ({ isTable }) => (isTable ? 0 : 0.01),
    holds: ({ answer }) => answer === "",
    warning: (tests) => `Only an empty answer passes ${tests}. Was an answer left blank by mistake?`,
  },
  {
    graders: [...TEXTUAL, "any_of"],
    holds: ({ expected }) => expected === "null",
    warning: (tests) =>
      `The expected answer is null, so only the word "null" passes ${tests}. Is an answer missing?`,
  },
  {
    graders: TEXTUAL,
    holds: ({ expected }, { terms }) =>
      typeof expected === "string" && (terms.interface === "stdio" ? /^[[{]/ : /^\[*\{/).test(expected),
    warning: (tests) =>
      `A list or object is compared as JSON text without spaces, such as [1,2], in ${tests}. ` +
      "Use `--grader json` to compare values, or `--grader any_of` if a list holds several right answers.",
  },
  {
    graders: ["json"],
    stdioOnly: true,
    minShare: () => 1,
    holds: ({ expected, answer }) =>
      expected !== answer && (isNumberList(answer.trim()) || jsonIn(answer) !== undefined),
    warning: () =>
      "Every expected answer is a string that spells numbers or JSON, so under the json grader a program must print it in quotes. " +
      "Store the values themselves, or use `--grader tokens`.",
  },
  {
    graders: ["text", "exact", "any_of"],
    holds: ({ answer, input }) => /^[ \t]+\S[^\n]*\n?$/.test(answer) && !/^\s|\n./.test(valueText(input)),
    warning: (tests) =>
      `The expected answer begins with a space, which a program must print too, in ${tests}. Remove it, or use \`--grader tokens\`.`,
  },
  {
    holds: ({ answer, input }) =>
      INVISIBLE.test(answer.slice(0, 1) + answer.slice(-3)) && !/[\u00A0\u200B\uFEFF]/.test(valueText(input)),
    warning: (tests) =>
      `The expected answer begins or ends with a no-break space or another invisible character in ${tests}.`,
  },
  {
    graders: ["exact"],
    holds: ({ answer, input }) => answer.includes("\r\n") && !valueText(input).includes("\r"),
    warning: (tests) => `The exact grader wants Windows line ends in the answer to ${tests}.`,
  },
  {
    graders: ["text", "exact"],
    holds: ({ answer }) =>
      answer.includes(".") && /\.\d{6}/.test(answer) && answer.trim().split(/\s+/).every(isDecimal),
    warning: (tests) =>
      `Numbers with many decimals must match digit for digit in ${tests}. To allow for rounding, use \`--grader tokens\` or \`--grader number\`.`,
  },
  {
    holds: ({ answer }) => ASSERTION.test(answer),
    warning: (tests) =>
      `The expected answer looks like another tool's assertion, such as \`icontains:\`, but is taken as literal text in ${tests}. ` +
      "Write the answer alone, and choose a grader such as `contains`.",
  },
  {
    holds: ({ answer }) => SPREADSHEET_ERROR.test(answer),
    warning: (tests) => `The expected answer is a spreadsheet's error or formula, such as #N/A, in ${tests}.`,
  },
  {
    stdioOnly: true,
    holds: ({ input }) => input === "null",
    warning: (tests) =>
      `The input is null, so a program reads the word "null" in ${tests}. Is an input missing?`,
  },
  {
    stdioOnly: true,
    graders: TEXTUAL,
    holds: ({ answer }) => /[\uD800-\uDFFF]/.test(answer) && /\p{Cs}/u.test(answer),
    warning: (tests) =>
      `The expected answer holds half of a surrogate pair, which cannot be printed, in ${tests}.`,
  },
  {
    graders: ["text", "exact", "tokens", "json"],
    holds: ({ answer }, { outputMb = Number.POSITIVE_INFINITY }) =>
      3 * answer.length > outputMb * MB && Buffer.byteLength(answer) > outputMb * MB,
    warning: (tests) =>
      `The expected answer is longer than limits.output_mb allows in ${tests}. Raise that limit.`,
  },
];

/** 53 bits from two unrelated hashes: several times quicker than a digest, and no two tests match by chance. */
function keyOf(value: Value): number {
  const text = typeof value === "string" ? value : value.toString("latin1");
  let [high, low] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    high = Math.imul(high ^ code, 0x5bd1e995) ^ (high >>> 15);
    low = Math.imul(low + code, 0x7feb352d) ^ (low >>> 13);
  }
  return (high >>> 0) * 2 ** 21 + (low >>> 11);
}

/** What is doubtful in the terms themselves. */
export function termsWarnings({ grader, tolerance }: BenchmarkTerms): string[] {
  if (!tolerance || ["number", "json", "tokens"].includes(grader as string)) return [];
  const name = typeof grader === "string" ? `The ${grader} grader` : "A grader's command";
  return [`${name} ignores benchmark.tolerance. Only the number, tokens and json graders have a tolerance.`];
}

export function createTestChecker(context: Context) {
  const { terms, examples = [] } = context;
  const isCompared = needsExpected(terms);
  const doubts = DOUBTS.filter(
    ({ graders, stdioOnly }) =>
      isCompared &&
      (graders?.includes(terms.grader as string) ?? true) &&
      (!stdioOnly || terms.interface === "stdio"),
  ).map((doubt) => ({ doubt, tests: sampleList() }));
  const publicInputs = new Set(examples.map(({ input }) => keyOf(input)));
  const firstByInput = new Map<number, { id: string; answer: number }>();
  const answers = new Set<number>();
  const [contradictions, repeats, published] = [sampleList(), sampleList(), sampleList()];
  let count = 0;

  function add({ id, input, expected }: Test): void {
    count++;
    const inputKey = keyOf(input);
    // To a harness, a test may be no more than its id.
    if (publicInputs.has(inputKey) && input !== "null") published.add(id);
    if (!isCompared || expected === undefined) return;

    const answer = valueText(expected);
    const test = { input, expected, answer };
    for (const each of doubts) if (each.doubt.holds(test, context)) each.tests.add(id);

    const isBytes = terms.grader === "exact" || typeof expected !== "string";
    const answerKey = crc32(isBytes ? expected : answer.trimEnd());
    if (answers.size < 2) answers.add(answerKey);
    const first = firstByInput.get(inputKey);
    if (first) (first.answer === answerKey ? repeats : contradictions).add(`${first.id} and ${id}`);
    else firstByInput.set(inputKey, { id, answer: answerKey });
  }

  const warnings = (): string[] =>
    [
      ...doubts.map(
        ({ doubt, tests }) =>
          tests.count > 0 &&
          tests.count >= count * (doubt.minShare?.(context) ?? 0) &&
          doubt.warning(tests.describe("test")),
      ),
      contradictions.count > 0 &&
        `One input has two answers in ${contradictions.describe("pair")}. No program can pass both tests. If both answers are right, list them in one test and use \`--grader any_of\`.`,
      repeats.count > 0 && `The same test is there twice, and counts twice, in ${repeats.describe("pair")}.`,
      published.count > 0 && `A public example has the same input as ${published.describe("hidden test")}.`,
      answers.size === 1 &&
        !context.isLayer &&
        count >= MIN_TESTS_FOR_ONE_ANSWER &&
        "Every test has the same expected answer, so a program that prints it passes them all.",
    ].filter((warning) => warning !== false);

  return { add, warnings };
}
