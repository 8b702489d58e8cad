/** The owner's reference solution: it must pass every test, and may supply the answers of added ones. */

import { compactJson } from "../../benchmark-store/json.js";
import { testName } from "../../benchmark-store/snapshot.js";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import type { AskReference, ReferenceAnswer } from "../benchmark/types.js";
import { jsonIn } from "../support/json.js";
import { Refusal } from "../support/refusal.js";
import { plural, quoted } from "../support/text.js";
import type { Project } from "../task/project.js";
import { takesTestFiles } from "../task/settings/repository.js";
import { MeasuringFault, requireInstalled } from "./fault.js";
import type { Measurer } from "./measurer.js";
import type { Answer, TestResult } from "./outcome.js";
import { tryAdded } from "./repository/added.js";
import { type RepositoryTask, THE_START } from "./repository/repository.js";
import { allEnded } from "./repository/run.js";
import type { Deliverable, Installed, TestGroups } from "./types.js";

interface Dependencies {
  project: Project;
  measurer: Measurer;
}

const MAX_NAMED = 10;

async function withReference<Result>(
  { project, measurer }: Dependencies,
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

function faultOf(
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
  dependencies: Dependencies,
  tests: TestGroups,
  find: (result: TestResult) => Promise<Test | undefined>,
): Promise<void> =>
  withReference(dependencies, async (installed) => {
    const named: TestResult[] = [];
    let failed = 0;
    await dependencies.measurer.measure(installed, tests, {
      stopIfUnusable: true,
      onResults(results) {
        for (const result of results.filter(({ outcome }) => outcome !== "passed")) {
          if (failed++ < MAX_NAMED) named.push(result);
        }
      },
    });
    if (failed === 0) return;
    const lines = await Promise.all(
      named.map(async (result) => `Test ${testName(result)}: ${faultOf(result, await find(result))}.`),
    );
    throw new Refusal(
      "invalid",
      `The reference does not pass ${plural(failed, "test")}.\n${lines.join("\n")}`,
      "Correct the tests, the reference or the limits, then run `holdout init` again.",
    );
  });

/** A repository's reference is its fix, and a proposed test is a file. */
const fixAsker =
  (dependencies: Dependencies, repository: RepositoryTask): AskReference =>
  async (tests, parents) => {
    const setting = await repository.setting();
    if (!takesTestFiles(setting.terms))
      return tests.map(() => ({ fault: "only a task with a fix, in Python or JavaScript, takes new tests" }));
    const tryAll = (fix: Installed, start: Installed): Promise<ReferenceAnswer[]> =>
      allEnded(
        tests.map((test) =>
          tryAdded(
            setting,
            { fix: fix.dir, start: start.dir },
            test,
            parents.get(test.derived_from?.[0] ?? ""),
          ),
        ),
      );
    return withReference(dependencies, (fix) =>
      withReference(dependencies, (start) => tryAll(fix, start), THE_START),
    );
  };

export function referenceAsker(dependencies: Dependencies): AskReference {
  const { project, measurer } = dependencies;
  if (measurer.repository) return fixAsker(dependencies, measurer.repository);
  const terms = project.sheet.benchmark;
  // A harness judges the reference itself, and has no answer to give.
  const isGraded = (test: Test): boolean => test.expected !== undefined || terms.interface === "runner";

  function asExpected({ output, failure, stderr }: Answer): ReferenceAnswer {
    if (failure) return { fault: faultOf({ outcome: failure, stderr }) };
    if (terms.grader !== "json" || terms.interface !== "stdio") return { expected: output };
    const text = valueText(output as Value);
    if (jsonIn(text) !== undefined) return { expected: compactJson(text) };
    return { fault: `the reference's answer is not JSON: ${quoted(text.trim())}` };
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
        return result.outcome === "passed" ? {} : { fault: faultOf(result, test) };
      });
    });
}
