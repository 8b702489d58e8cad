/** Admits the staged tests that the test-confirmer bore out, and runs the deliverable on them. */
import { type LayerTest, textValue, valueText } from "../../../benchmark-store/test.js";
import type { Dropped, Facts, OutputOf } from "../facts.js";
import type { Review } from "../review.js";
import { installed } from "../steps/measure.js";
import { valueLike } from "./proposals.js";
import { admittedTests, digestOfTests, stagedTests } from "./staged.js";

type Confirmation = OutputOf<"test-confirmer">["answers"][number];

/** The first word on a test stands, and counts only from a call that was shown that test. */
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

/** The ids of the tests on which the confirmer's own answer passes the frozen grader. */
async function agreed(
  review: Review,
  tests: LayerTest[],
  byId: Map<string, Confirmation>,
): Promise<string[]> {
  const printsText = review.project.sheet.benchmark.interface === "stdio";
  const answered = tests.flatMap((test) => {
    const answer = byId.get(test.id)?.answer;
    if (answer === undefined) return [];
    const output = printsText ? textValue(answer) : valueLike(test.expected, answer);
    return output === null ? [] : [{ ...test, output }];
  });
  const results = answered.length > 0 ? await review.measurer.grade(answered, review.signal) : [];
  return results.filter(({ outcome }) => outcome === "passed").map(({ id }) => id);
}

export async function admit(review: Review): Promise<OutputOf<"test-admitter">> {
  const { facts, project, measurer, signal } = review;
  const byId = confirmations(facts);
  const decided = new Set(
    facts
      .all("test-admitter")
      .flatMap(({ admitted, dropped }) => [...admitted, ...dropped].map(({ id }) => id)),
  );
  let tests = stagedTests(facts).filter(({ id }) => byId.has(id) && !decided.has(id));
  const dropped: Dropped[] = [];
  function keep(holds: (id: string) => boolean | undefined, reason: string): void {
    dropped.push(...tests.filter(({ id }) => !holds(id)).map(({ id }) => ({ id, reason })));
    tests = tests.filter(({ id }) => holds(id));
  }

  keep((id) => byId.get(id)?.determined, "The confirmer did not find its answer determined by the task.");
  if (!project.reference) {
    const ids = await agreed(review, tests, byId);
    keep((id) => ids.includes(id), "The confirmer's own answer did not pass.");
  }
  const results = tests.length > 0 ? await measurer.measureFew(await installed(review), tests, signal) : [];
  return { admitted: results.map(({ id, outcome }) => ({ id, outcome })), dropped };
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
