/** Tries proposed tests on the reference, which checks their expected answers or supplies them. */
import { compactJson } from "../../benchmark-store/json.js";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import type { AskReference, ReferenceAnswer } from "../benchmark/types.js";
import { jsonIn } from "../support/json.js";
import { quoted } from "../support/text.js";
import { kindOf } from "../task/kind.js";
import { takesTestFiles } from "../task/settings/repository.js";
import type { Answer, TestResult } from "./outcome.js";
import { type ReferenceParts, whyReferenceFails, withReference } from "./reference.js";
import { tryAdded } from "./repository/added.js";
import { type RepositoryTask, THE_START } from "./repository/repository.js";
import { allEnded } from "./repository/run.js";
import type { Installed } from "./types.js";

/** A repository's reference is its fix, and a proposed test is a file. */
const fixAsker =
  (parts: ReferenceParts, repository: RepositoryTask): AskReference =>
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
    return withReference(parts, (fix) => withReference(parts, (start) => tryAll(fix, start), THE_START));
  };

export function referenceAsker(parts: ReferenceParts): AskReference {
  const { project, measurer } = parts;
  if (measurer.repository) return fixAsker(parts, measurer.repository);
  const terms = project.sheet.benchmark;
  // A harness judges the reference itself, and has no answer to give.
  const isGraded = (test: Test): boolean => test.expected !== undefined || !kindOf(terms).hasGrader;

  function asExpected({ output, failure, stderr }: Answer): ReferenceAnswer {
    if (failure) return { fault: whyReferenceFails({ outcome: failure, stderr }) };
    if (terms.grader !== "json" || terms.interface !== "stdio") return { expected: output };
    const text = valueText(output as Value);
    if (jsonIn(text) !== undefined) return { expected: compactJson(text) };
    return { fault: `the reference's answer is not JSON: ${quoted(text.trim())}` };
  }

  return (tests) =>
    withReference(parts, async (installed) => {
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
        return result.outcome === "passed" ? {} : { fault: whyReferenceFails(result, test) };
      });
    });
}
