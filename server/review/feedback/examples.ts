/** The install and the public examples. These texts quote output, so `public-report.ts` decides who reads them. */
import { type Test, textValue, type Value, valueText } from "../../../benchmark-store/test.js";
import type { Measurer } from "../../measure/measurer.js";
import { isAnswered, type Outcome, type TestResult } from "../../measure/outcome.js";
import type { Installed, InstallFailure } from "../../measure/types.js";
import { EXAMPLES_LAYER } from "../../measure/types.js";
import type { Counts } from "../../submissions/schemas.js";
import { NO_COUNTS } from "../../submissions/schemas.js";
import { plural, truncate } from "../../support/text.js";
import { kindOf } from "../../task/kind.js";
import type { Project } from "../../task/project.js";
import type { Symptoms } from "./diagnosis.js";

export interface ExampleParts {
  project: Pick<Project, "sheet" | "examples">;
  measurer: Pick<Measurer, "measureFew" | "answer">;
  /** Set on a machine that lacks the owner's grader. Answers are then shown, and not counted. */
  lacksGrader?: boolean;
}

export interface Room {
  /** For one input, answer or log. */
  quoteCharacters: number;
  characters: number;
}

export const FULL: Room = { quoteCharacters: 16_384, characters: 200_000 };
export const BRIEF: Room = { quoteCharacters: 1000, characters: 4000 };

/** It has no outcome if it was answered where nothing can grade it. */
type ExampleResult = Partial<Pick<TestResult, "outcome" | "output" | "stderr">>;

export interface ExamplesTrial {
  counts: Counts;
  /** Whether any example was answered, rightly or not. True where there are none. */
  answers: boolean;
  examples: { example: Test; result: ExampleResult }[];
  /** The failure that is most worth explaining: no answer comes before a wrong one. */
  failure?: Symptoms;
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
  { project, measurer, lacksGrader }: ExampleParts,
  installed: Installed,
  signal: AbortSignal,
): Promise<ExamplesTrial> {
  const tests = project.examples;
  if (tests.length === 0) return { counts: NO_COUNTS, answers: true, examples: [] };
  const results: ExampleResult[] = lacksGrader
    ? (await measurer.answer(installed, tests, signal)).map((answer) => ({
        ...answer,
        outcome: answer.failure,
      }))
    : await measurer.measureFew(installed, tests, signal);
  const examples = results.map((result, index) => ({ example: tests[index] as Test, result }));
  const passed = results.filter(({ outcome }) => outcome === "passed").length;
  const failures = examples.flatMap(({ example: { expected }, result: { outcome, output, stderr } }) =>
    outcome && outcome !== "passed" ? [{ fault: outcome, log: stderr, output, expected }] : [],
  );
  const unanswered = failures.filter(({ fault }) => !isAnswered(fault));
  return {
    counts: lacksGrader ? NO_COUNTS : { total: results.length, passed, failed: results.length - passed },
    answers: results.length === 0 || unanswered.length < results.length,
    examples,
    failure: unanswered[0] ?? failures[0],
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
  { project, measurer }: ExampleParts,
  installed: Installed,
  signal: AbortSignal,
): Promise<ExamplesTrial & { text: string }> {
  const none = { counts: NO_COUNTS, examples: [] };
  const kind = kindOf(project.sheet.benchmark).name;
  const { shared, port } = project.sheet.benchmark.runner ?? {};
  if (kind === "script")
    return { ...none, text: "The script ran. Only a counted submission is verified.", answers: true };
  if (shared || kind === "repository")
    return { ...none, text: "Only the hidden suite can call this code, so nothing was run.", answers: true };
  const empty = { input: textValue(""), layer: EXAMPLES_LAYER };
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
  const text = [
    `There is no public example to run, so ${tried}.`,
    found,
    ...quote("Output", textOf(output), FULL),
    ...quote(port ? "It printed" : "Stderr", stderr || undefined, FULL),
  ].join("\n\n");
  return { ...none, text, answers: runs, failure: failure && { fault: failure, log: stderr } };
}

/** Failures come first, so that they are the last to be left out for lack of room. */
export function describeExamples({ counts, examples }: ExamplesTrial, room: Room): string {
  const hasPassed = ({ result }: ExamplesTrial["examples"][number]): number =>
    Number(result.outcome === "passed");
  const summary =
    counts.total > 0 ? `${counts.passed} of ${counts.total} pass.` : "They are not graded here.";
  let text = `## Public examples\n\n${summary}`;
  for (const [shown, { example, result }] of examples
    .toSorted((a, b) => hasPassed(a) - hasPassed(b))
    .entries()) {
    if (text.length > room.characters)
      return `${text}\n\n${plural(examples.length - shown, "more example")} left out.`;
    text = [
      text,
      `### Example ${example.id}: ${result.outcome ? HEADINGS[result.outcome] : "answered"}`,
      ...quote("Input", textOf(example.input), room),
      ...quote("Expected", textOf(example.expected), room),
      ...quote("Output", textOf(result.output), room),
      ...quote("Stderr", result.stderr || undefined, room),
    ].join("\n\n");
  }
  return text;
}

/** A repository's public tests are many, and all those of a file that does not load fail with one message. */
export function describeSuite({ counts, examples }: ExamplesTrial, room: Room): string {
  const failing = examples.filter(({ result }) => result.outcome !== "passed");
  const firstByMessage = new Map(failing.toReversed().map((each) => [each.result.stderr, each]));
  const parts = [...firstByMessage.values()]
    .reverse()
    .flatMap(({ example, result }) => [`### ${example.id}`, ...quote("It failed with", result.stderr, room)]);
  return truncate(
    [`## Public tests\n\n${counts.passed} of ${counts.total} pass.`, ...parts].join("\n\n"),
    room.characters,
  );
}
