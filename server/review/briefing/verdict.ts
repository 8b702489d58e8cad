/**
 * What the verdict-writer is told of a review. Disputed tests, and the findings that rest on them, are
 * left out, so that no doubt about the benchmark can reach a worker as a fault of its own.
 */
import { testName } from "../../../benchmark-store/snapshot.js";
import { BASE_LAYER } from "../../../benchmark-store/test.js";
import type { Summary } from "../../measure/results/schemas.js";
import { layerTests } from "../derived/staged.js";
import { type NumberedFinding, undisputedFindings } from "../disputes/findings.js";
import { byExtender } from "../disputes/raised.js";
import type { Facts } from "../facts.js";
import { coarsen, frequency, topicResults, worstFirst } from "../feedback/topics.js";
import { scanned } from "../leaks/gate.js";
import type { Review } from "../review.js";

export const MAX_TOPICS = 200;

/** Everything that other roles wrote for the verdict-writer, as lines that can be scanned. */
function notesOf(facts: Facts, findings: NumberedFinding[]): string {
  const lines = (record: object): string[] => [
    ...Object.entries(record).map((entry) => entry.join(": ")),
    "",
  ];
  const methods = facts.all("test-extender").map(({ method }) => `method: ${method}`);
  return [
    ...facts
      .all("inspector")
      .flatMap(({ summary, suspicions }) => ["# Inspection", summary, "", ...suspicions.flatMap(lines)]),
    ...(methods.length > 0 ? ["# Findings"] : []),
    ...findings.flatMap(({ number, fields }) => lines({ finding: number, ...fields })),
    ...methods,
  ].join("\n");
}

function coarseResults(review: Review, summary: Summary) {
  const added = summary.layers.filter(({ layer }) => layer !== BASE_LAYER);
  const ids = new Set(layerTests(review).map(({ id }) => id));
  const derived = review.facts
    .all("test-admitter")
    .flatMap(({ admitted }) => admitted.filter(({ id }) => ids.has(id)));
  const failed = derived.filter(({ outcome }) => outcome !== "passed");
  return {
    topics: worstFirst(topicResults(summary)).slice(0, MAX_TOPICS),
    base_failing: coarsen([summary.base]).failing,
    added_earlier_failing: added.length > 0 ? coarsen(added).failing : null,
    derived_now_failing: derived.length > 0 ? frequency(failed.length, derived.length) : null,
  };
}

export async function evidenceOf(
  review: Review,
): Promise<{ results: object | string; notes: string; nothing_fails: boolean }> {
  const { facts, benchmark } = review;
  const disputed = [...benchmark.disputes.open(), ...(await byExtender(review)).map(({ test }) => test)];
  const findings = undisputedFindings(facts, new Set(disputed.map(testName)));
  const notes = await scanned(review, notesOf(facts, findings));

  const measured = facts.last("measurer");
  if (!measured?.usable) {
    const results = measured ? "It gave no answer to any test that was run." : "It could not be run.";
    return { results, notes, nothing_fails: false };
  }
  const summary = await review.results.summary(
    measured.key,
    (await benchmark.snapshot()).without(disputed).layers,
  );
  const results = coarseResults(review, summary);
  // A score can be bettered though every test passes, so there the writer's words are wanted.
  const nothing_fails =
    !review.project.sheet.benchmark.score &&
    summary.tests.failed === 0 &&
    (results.derived_now_failing ?? "none") === "none" &&
    findings.length === 0 &&
    facts.all("inspector").every(({ suspicions }) => suspicions.length === 0);
  return { results, notes, nothing_fails };
}
