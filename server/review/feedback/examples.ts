/** The install and the public examples. No hidden test is in their reach, so their output may be quoted. */
import { type Test, textValue, type Value, valueText } from "../../../benchmark-store/test.js";
import { isAnswered, type Outcome, type TestResult } from "../../measure/outcome.js";
import type { Installed, InstallFailure } from "../../measure/types.js";
import type { Counts } from "../../submissions/schemas.js";
import { plural, truncate } from "../../support/text.js";
import type { Services } from "../services.js";

export interface Room {
  /** For one input, answer or log. */
  quoteCharacters: number;
  characters: number;
}

export const FULL: Room = { quoteCharacters: 16_384, characters: 200_000 };
export const BRIEF: Room = { quoteCharacters: 1000, characters: 4000 };

export interface Trial {
  counts: Counts;
  /** Whether any example was answered, rightly or not. True where there are none. */
  answers: boolean;
  examples: { example: Test; result: TestResult }[];
}

const HEADINGS: Record<Outcome, string> = {
  passed: "passed",
  wrong: "wrong answer",
  slow: "right, but too slow",
  ungraded: "the grader could not read the answer",
  crash: "crashed",
  silent: "gave no answer",
  time: "ran out of time",
  memory: "ran out of memory",
  output: "printed too much",
  calls: "made too many calls to a service",
};

export async function tryExamples(
  { project: { examples }, measurer }: Services,
  installed: Installed,
  signal: AbortSignal,
): Promise<Trial> {
  const results = examples.length > 0 ? await measurer.measureFew(installed, examples, signal) : [];
  const passed = results.filter(({ outcome }) => outcome === "passed").length;
  return {
    counts: { total: results.length, passed, failed: results.length - passed },
    answers: results.length === 0 || results.some(({ outcome }) => isAnswered(outcome)),
    examples: results.map((result, index) => ({ example: examples[index] as Test, result })),
  };
}

/** An indented block, which no text inside it can end. */
export const quote = (label: string, text: string | undefined, { quoteCharacters }: Room): string[] =>
  text === undefined
    ? []
    : [
        `${label}:\n\n${truncate(text.replace(/\n$/, "") || "(empty)", quoteCharacters).replace(/^/gm, "    ")}`,
      ];

export const describeFailure = ({ reason, log }: InstallFailure): string =>
  [reason, ...quote("The install printed", log || undefined, FULL)].join("\n\n");

const textOf = (value?: Value): string | undefined => (value === undefined ? undefined : valueText(value));

const SHELL_CANNOT_START = /^(\/bin\/)?sh: .*(not found|Permission denied)$/m;

/** With no example to try, this still shows a `run` line that cannot start, or a missing module. */
export async function tryWithoutExamples(
  { project, measurer }: Services,
  installed: Installed,
  signal: AbortSignal,
): Promise<{ report: string; runs: boolean }> {
  const { shared, port } = project.sheet.benchmark.runner ?? {};
  if (shared) return { report: "Only the hidden suite can call this code, so nothing was run.", runs: true };
  const empty = { input: textValue("") };
  const [{ failure, output, stderr = "" } = {}] = await measurer.answer(installed, [empty], signal);
  const runs = !(failure && (port || SHELL_CANNOT_START.test(stderr)));
  const ending = failure ? HEADINGS[failure] : "answered";
  const [tried, found] = port
    ? [
        "`run` was only started",
        runs ? `It listens on port ${port}.` : `It never listened on port ${port}: it ${ending}.`,
      ]
    : [
        "`run` was tried on an empty input",
        runs ? `It ${ending}. It need not handle such an input.` : "It could not be started.",
      ];
  const report = [
    `There is no public example to run, so ${tried}.`,
    found,
    ...quote("Output", textOf(output), FULL),
    ...quote(port ? "It printed" : "Stderr", stderr || undefined, FULL),
  ].join("\n\n");
  return { report, runs };
}

/** Failures come first, so that they are the last to be left out for lack of room. */
export function describeExamples({ counts, examples }: Trial, room: Room): string {
  const hasPassed = ({ result }: Trial["examples"][number]): number => Number(result.outcome === "passed");
  let text = `## Public examples\n\n${counts.passed} of ${counts.total} pass.`;
  for (const [shown, { example, result }] of examples
    .toSorted((a, b) => hasPassed(a) - hasPassed(b))
    .entries()) {
    if (text.length > room.characters)
      return `${text}\n\n${plural(examples.length - shown, "more example")} left out.`;
    text = [
      text,
      `### Example ${example.id}: ${HEADINGS[result.outcome]}`,
      ...quote("Input", textOf(example.input), room),
      ...quote("Expected", textOf(example.expected), room),
      ...quote("Output", textOf(result.output), room),
      ...quote("Stderr", result.stderr || undefined, room),
    ].join("\n\n");
  }
  return text;
}
