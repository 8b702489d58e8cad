/**
 * Admits the staged tests that the test-confirmer agreed with, and runs the deliverable on them. The confirmer
 * answers blind even where there is a reference, since a wrong reference would make a wrong test.
 */
import { type LayerTest, textValue, valueText } from "../../../benchmark-store/test.js";
import { isRight } from "../../measure/outcome.js";
import { truncate } from "../../support/text.js";
import { kindOf } from "../../task/kind.js";
import type { Dropped, Facts, OutputOf } from "../facts.js";
import type { Extension, Review } from "../review.js";
import { installed } from "../steps/measure.js";
import { proposed, valueLike } from "./proposals.js";
import { admittedTests, digestOfTests, stagedTests } from "./staged.js";

type Confirmation = OutputOf<"test-confirmer">["answers"][number];

/** The first answer about a test stands. It counts only if that call was shown the test. */
function confirmations(facts: Facts): Map<string, Confirmation> {
  const byId = new Map<string, Confirmation>();
  for (const { given, output } of facts.calls("test-confirmer")) {
    for (const { id } of (given as { inputs: { id: string }[] }).inputs) {
      const answer = output.answers.find((candidate) => candidate.id === id);
      if (!byId.has(id)) byId.set(id, answer ?? { id, determined: false });
    }
  }
  return byId;
}

/** The ids of the tests on which the grader, or the harness, accepts the confirmer's answer. */
async function agreed(review: Extension, answered: (LayerTest & { answer: string })[]): Promise<string[]> {
  const { benchmark, measurer, project, signal } = review;
  const terms = project.sheet.benchmark;
  const tests = answered.flatMap(({ answer, ...test }) => {
    // A model cannot be trusted to write a final line end, which the `exact` grader would hold against it.
    if (project.reference && test.expected !== undefined && valueText(test.expected) === `${answer}\n`)
      return [{ ...test, output: test.expected }];
    const output = terms.interface === "stdio" ? textValue(answer) : valueLike(test.expected, answer);
    return output === null ? [] : [{ ...test, output }];
  });
  if (tests.length === 0) return [];
  if (kindOf(terms).name === "harness") {
    // A harness grades only a program, so the reference is run against the confirmer's answer.
    const { accepted } = await benchmark.screen(
      tests.map((test) => proposed({ ...test, expected: test.output })),
    );
    return accepted.map(({ id }) => id);
  }
  // The confirmer's answer has no time, so a pass rule on seconds would call it slow.
  const results = await measurer.grade(tests, signal);
  return results.filter(isRight).map(({ id }) => id);
}

const DISPUTED =
  "Its right answer is in dispute, and the owner has been told. Report no finding that rests on it.";
const MAX_OUTPUT_CHARACTERS = 2000;

export async function admit(review: Extension): Promise<OutputOf<"test-admitter">> {
  const { benchmark, facts, project, measurer, signal } = review;
  const byId = confirmations(facts);
  const decided = new Set(
    facts
      .all("test-admitter")
      .flatMap(({ admitted, dropped }) => [...admitted, ...dropped].map(({ id }) => id)),
  );
  let tests = stagedTests(facts).filter(({ id }) => byId.has(id) && !decided.has(id));
  const dropped: Dropped[] = [];
  /** Gives the tests that it drops. */
  function keep(holds: (test: LayerTest) => boolean | undefined, reason: string): LayerTest[] {
    const others = tests.filter((test) => !holds(test));
    dropped.push(...others.map(({ id }) => ({ id, reason })));
    tests = tests.filter((test) => !others.includes(test));
    return others;
  }

  const answerTo = ({ id }: Pick<LayerTest, "id">): string | undefined => byId.get(id)?.answer;
  const hasAnswer = ({ expected }: LayerTest): boolean =>
    !kindOf(project.sheet.benchmark).testsAreSource && (expected !== undefined || !project.reference);
  keep(({ id }) => byId.get(id)?.determined, "The confirmer did not find its answer determined by the task.");
  keep(
    (test) => !hasAnswer(test) || answerTo(test) !== undefined,
    "The confirmer gave no answer of its own.",
  );
  const answered = tests.filter(hasAnswer).map((test) => ({ ...test, answer: answerTo(test) ?? "" }));
  const ids = await agreed(review, answered);
  const isAgreed = (test: LayerTest): boolean => !hasAnswer(test) || ids.includes(test.id);
  if (!project.reference) keep(isAgreed, "The confirmer's own answer did not pass.");
  // An earlier dispute about the same test stands, whatever this confirmer said.
  const disputed = keep((test) => {
    const earlier = benchmark.disputes.statusOfProposal(test);
    return earlier ? earlier === "dismissed" : isAgreed(test);
  }, DISPUTED);

  const all = [...tests, ...disputed];
  const results = all.length > 0 ? await measurer.measureFew(await installed(review), all, signal) : [];
  return {
    admitted: results.slice(0, tests.length).map(({ id, outcome }) => ({ id, outcome })),
    disputed: results.slice(tests.length).map(({ id, outcome, output }) => ({
      id,
      outcome,
      answer: answerTo({ id }),
      reasoning: byId.get(id)?.reasoning ?? "",
      output: output && truncate(valueText(output), MAX_OUTPUT_CHARACTERS),
    })),
    dropped,
  };
}

/** Stops for the owner, who sees every model-labelled test. With a reference there is nothing to ask. */
export function approve({ facts, project, submission, askOwner }: Review): OutputOf<"layer-approver"> {
  const tests = admittedTests(facts);
  const sha256 = digestOfTests(tests);
  if (project.reference || tests.length === 0) return { approved: true, sha256 };

  const shown = tests.map(({ id, derived_from, variation, input, expected = "null" }) =>
    JSON.stringify({ id, derived_from, variation, input: valueText(input), expected: valueText(expected) }),
  );
  const { decision } = askOwner({
    question: `May the review of ${submission.submission_id} add these model-labelled tests? Any answer but "approve" drops them, and the review goes on.`,
    document: shown.join("\n"),
  });
  return { approved: decision === "approve", sha256 };
}
