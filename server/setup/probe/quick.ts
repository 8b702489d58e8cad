/** The part of a probe that `init` runs: stock answers, graded on a sample. No deliverable is started. */
import type { LayerTest, Value } from "../../../benchmark-store/test.js";
import type { Snapshot } from "../../benchmark/types.js";
import { MeasuringFault } from "../../measure/fault.js";
import { builtInGrader } from "../../measure/graders/built-in.js";
import { createGrading } from "../../measure/grading.js";
import type { TestResult } from "../../measure/outcome.js";
import { isRight } from "../../measure/outcome.js";
import { plural } from "../../support/text.js";
import { kindOf } from "../../task/kind.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import { answerCheats, answerOf, candidatesIn } from "./answers.js";

type Grade = (answered: (LayerTest & { output: Value })[]) => Promise<Pick<TestResult, "outcome">[]>;

/** How many tests are tried. Fewer than `least` may well share an answer by chance. */
const SAMPLE = { builtIn: { least: 5, most: 100 }, command: { least: 3, most: 8 } };

function builtInGrade(terms: BenchmarkTerms): Grade | undefined {
  if (typeof terms.grader !== "string") return undefined;
  const grading = createGrading(builtInGrader(terms.grader, terms), terms.pass);
  return (answered) => grading.resultsOf(answered.map((test) => ({ test, answer: { output: test.output } })));
}

/** A grader that a stock answer breaks has not been fooled by it. */
const forgiving =
  (grade: Grade): Grade =>
  (answered) =>
    grade(answered).catch((error: unknown) => {
      if (!(error instanceof MeasuringFault)) throw error;
      return answered.map(() => ({ outcome: "ungraded" as const }));
    });

/** Gives at most one warning. A command grader is tried only if `gradeByCommand` is given. */
export async function quickProbe(
  terms: BenchmarkTerms,
  snapshot: Snapshot,
  gradeByCommand?: Grade,
): Promise<string[]> {
  const grade = gradeByCommand ? forgiving(gradeByCommand) : builtInGrade(terms);
  // A score is a figure of all the tests, and a harness judges only a running program.
  if (!grade || terms.score || !kindOf(terms).hasGrader) return [];
  const { least, most } = gradeByCommand ? SAMPLE.command : SAMPLE.builtIn;
  const tests = await snapshot.sample(most);
  const candidates = candidatesIn(tests, terms);
  // The check of the tests has its own warning about a single answer.
  if (tests.length < least || (candidates.length === 1 && !gradeByCommand)) return [];
  const areGuessable = candidates.length <= tests.length / 2;
  const cheats = answerCheats(candidates, [], terms).filter(({ name }) => {
    if (name === "commonest") return candidates.length > 1;
    return name !== "every_answer" || areGuessable;
  });

  // One call, in which the cheats share the tests out, clears most of them.
  const shares = tests.flatMap((test, at) =>
    cheats.filter((_, turn) => turn === at % cheats.length).map((cheat) => ({ test, cheat })),
  );
  const first = await grade(shares.map(({ test, cheat }) => ({ ...test, output: answerOf(cheat, test) })));
  const cleared = new Set(first.flatMap((result, at) => (isRight(result) ? [] : shares[at]?.cheat)));
  for (const cheat of cheats.filter((each) => !cleared.has(each))) {
    const results = await grade(tests.map((test) => ({ ...test, output: answerOf(cheat, test) })));
    if (results.every(isRight)) {
      return [
        `A program that ${cheat.description} passes all of the ${plural(tests.length, "test")} tried, so the benchmark can be gamed. ` +
          "Use a stricter grader or more varied tests. `holdout probe` tries more cheats, on every test.",
      ];
    }
  }
  return [];
}
