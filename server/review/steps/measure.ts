import { measureLacking } from "../../measure/resume.js";
import { type OutputOf, outOfTurn } from "../facts.js";
import { installed, type Review } from "../review.js";

/** Runs every active test that has no result yet. */
export async function measure(review: Review): Promise<OutputOf<"measurer">> {
  // A branch keeps its results apart from the submission's.
  const key = review.mode === "live" ? review.submission.submission_id : review.run.id;
  const snapshot = await review.benchmark.snapshot();
  const request = { key, installed: await installed(review), tests: snapshot.tests(), signal: review.signal };
  const { usable } = await review.workbench.inTurn(() => measureLacking(review, request));
  return { usable, key };
}

/** The name under which this review's results are stored. */
export function resultsKey({ facts }: Review): string {
  const measured = facts.last("measurer");
  if (!measured) throw outOfTurn("There are no results until the measurer has been called.");
  return measured.key;
}
