/** The owner's reference solution: it must pass every test, and may supply the answers of added ones. */
import { compactJson } from "../../benchmark-store/json.js";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import type { AskReference, ReferenceAnswer } from "../benchmark/types.js";
import { Refusal } from "../support/refusal.js";
import { plural, quoted } from "../support/text.js";
import type { Project } from "../task/project.js";
import { MeasuringFault } from "./fault.js";
import type { Measurer } from "./measurer.js";
import type { Answer, TestResult } from "./outcome.js";
import type { Installed, TestGroups } from "./types.js";

interface Dependencies {
  project: Project;
  measurer: Measurer;
}

const MOST_NAMED = 10;

async function withReference<Result>(
  { project, measurer }: Dependencies,
  use: (installed: Installed) => Promise<Result>,
): Promise<Result> {
  const installed = await measurer.install(project.reference as NonNullable<Project["reference"]>);
  if (!installed.ok) {
    throw new Refusal(
      "invalid",
      `The reference cannot be used: ${installed.reason}\n${installed.log}`.trim(),
      "It must be shaped like a deliverable, with a `run` line in its USAGE.md.",
    );
  }
  try {
    return await use(installed);
  } catch (error) {
    if (!(error instanceof MeasuringFault)) throw error;
    throw new Refusal(
      "invalid",
      `The reference cannot be graded: ${error.message}\n${error.log}`.trim(),
      "Correct the grader or the harness.",
    );
  } finally {
    await installed.dispose();
  }
}

function faultOf({ outcome, output, stderr }: Pick<TestResult, "outcome" | "output" | "stderr">): string {
  if (outcome === "wrong")
    return `the reference disagrees, and answers ${quoted(valueText(output ?? '""').trim())}`;
  return `the reference fails it (${outcome})${stderr?.trim() ? `, saying ${quoted(stderr.trim().slice(-200))}` : ""}`;
}

/** Refuses, naming the tests, unless the reference passes them all. */
export const requireReferencePasses = (dependencies: Dependencies, tests: TestGroups): Promise<void> =>
  withReference(dependencies, async (installed) => {
    const lines: string[] = [];
    let failed = 0;
    await dependencies.measurer.measure(installed, tests, {
      stopIfUnusable: true,
      onResults(results) {
        for (const result of results.filter(({ outcome }) => outcome !== "passed")) {
          if (failed++ < MOST_NAMED) lines.push(`Test ${result.layer}:${result.id}: ${faultOf(result)}.`);
        }
      },
    });
    if (failed === 0) return;
    throw new Refusal(
      "invalid",
      `The reference does not pass ${plural(failed, "test")}.\n${lines.join("\n")}`,
      "Correct the tests, the reference or the limits, then run `holdout init` again.",
    );
  });

export function referenceAsker(dependencies: Dependencies): AskReference {
  const { project, measurer } = dependencies;
  const terms = project.sheet.benchmark;
  // A harness judges the reference itself, and has no answer to give.
  const isGraded = (test: Test): boolean => test.expected !== undefined || terms.interface === "runner";

  function asExpected({ output, failure, stderr }: Answer): ReferenceAnswer {
    if (failure) return { fault: faultOf({ outcome: failure, stderr }) };
    if (terms.grader !== "json" || terms.interface !== "stdio") return { expected: output };
    const text = valueText(output as Value);
    try {
      JSON.parse(text);
      return { expected: compactJson(text) };
    } catch {
      return { fault: `the reference's answer is not JSON: ${quoted(text.trim())}` };
    }
  }

  return (tests) =>
    withReference(dependencies, async (installed) => {
      // Named as added tests are, so that a harness that ignores them cannot pass one by a base test's id.
      const graded = tests.filter(isGraded).map((test) => ({ ...test, layer: "proposed" }));
      const results = (await measurer.measureFew(installed, graded)).values();
      const answers = (
        await measurer.answer(
          installed,
          tests.filter((test) => !isGraded(test)),
        )
      ).values();
      return tests.map((test) => {
        if (!isGraded(test)) return asExpected(answers.next().value as Answer);
        const result = results.next().value as TestResult;
        return result.outcome === "passed" ? {} : { fault: faultOf(result) };
      });
    });
}
