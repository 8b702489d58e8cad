/** The owner's reference solution: installing it, and checking that it passes every test. */
import { testName } from "../../benchmark-store/snapshot.js";
import { type Test, valueText } from "../../benchmark-store/test.js";
import { Refusal } from "../support/refusal.js";
import { plural, quoted } from "../support/text.js";
import type { Project } from "../task/project.js";
import { MeasuringFault, requireInstalled } from "./fault.js";
import type { Measurer } from "./measurer.js";
import type { TestResult } from "./outcome.js";
import type { Deliverable, Installed, TestGroups } from "./types.js";

export interface ReferenceParts {
  project: Project;
  measurer: Measurer;
}

const MAX_NAMED = 10;

export async function withReference<Result>(
  { project, measurer }: ReferenceParts,
  use: (installed: Installed) => Promise<Result>,
  deliverable = project.reference as Deliverable,
): Promise<Result> {
  const installed = requireInstalled(
    await measurer.install(deliverable),
    "The reference cannot be used:",
    "It must be shaped like a deliverable, with a `run` line in its USAGE.md.",
  );
  try {
    return await use(installed);
  } catch (error) {
    if (!(error instanceof MeasuringFault)) throw error;
    throw new Refusal(
      "invalid",
      `The reference cannot be graded: ${error.report}`,
      "Correct the grader or the harness.",
    );
  } finally {
    await installed.dispose();
  }
}

/** Where two texts first differ, with enough of each to see how. */
function difference(answer: string, expected: string): string {
  const linesOf = (text: string) => text.split("\n");
  const isAlike = answer.trimEnd() === expected.trimEnd();
  const [got, wanted] = [answer, expected].map((text) => linesOf(isAlike ? text : text.trimEnd())) as [
    string[],
    string[],
  ];
  if (isAlike || Math.max(got.length, wanted.length, Math.max(answer.length, expected.length) / 200) <= 1) {
    const [shown, right] = isAlike
      ? [answer.slice(-200), expected.slice(-200)]
      : [answer.trimEnd(), expected.trimEnd()];
    return `${quoted(shown)} where ${quoted(right)} is expected`;
  }
  const differing = got.findIndex((line, at) => line.trimEnd() !== wanted[at]?.trimEnd());
  const at = differing < 0 ? Math.min(got.length, wanted.length - 1) : differing;
  const column = (got[at] ?? "").split("").findIndex((character, index) => character !== wanted[at]?.[index]);
  const shown = (line?: string) =>
    line === undefined ? "nothing" : quoted(line.slice(Math.max(0, column - 40)));
  return `${shown(got[at])} on line ${at + 1}, where ${shown(wanted[at])} is expected`;
}

export function whyReferenceFails(
  { outcome, output, stderr }: Pick<TestResult, "outcome" | "output" | "stderr">,
  test?: Test,
): string {
  if (outcome === "wrong") {
    const answer = valueText(output ?? '""');
    const how =
      test?.expected === undefined ? quoted(answer.trim()) : difference(answer, valueText(test.expected));
    return `the reference disagrees, and answers ${how}`;
  }
  return `the reference fails it (${outcome})${stderr?.trim() ? `, saying ${quoted(stderr.trim().slice(-200))}` : ""}`;
}

/** Refuses, naming the tests, unless the reference passes them all. */
export const requireReferencePasses = (
  parts: ReferenceParts,
  tests: TestGroups,
  find: (result: TestResult) => Promise<Test | undefined>,
): Promise<void> =>
  withReference(parts, async (installed) => {
    const named: TestResult[] = [];
    let failed = 0;
    await parts.measurer.measure(installed, tests, {
      stopIfUnusable: true,
      onResults(results) {
        for (const result of results.filter(({ outcome }) => outcome !== "passed")) {
          if (failed++ < MAX_NAMED) named.push(result);
        }
      },
    });
    if (failed === 0) return;
    const lines = await Promise.all(
      named.map(
        async (result) => `Test ${testName(result)}: ${whyReferenceFails(result, await find(result))}.`,
      ),
    );
    throw new Refusal(
      "invalid",
      `The reference does not pass ${plural(failed, "test")}.\n${lines.join("\n")}`,
      "Correct the tests, the reference or the limits, then run `holdout init` again.",
    );
  });
