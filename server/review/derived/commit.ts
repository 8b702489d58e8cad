import { isRefusal } from "../../support/refusal.js";
import { truncate } from "../../support/text.js";
import type { Review } from "../review.js";
import { proposed } from "./proposals.js";
import { layerTests } from "./staged.js";

const MOST_NOTE_CHARACTERS = 4000;

/** Adds this review's tests as one layer, through the gate that the owner's use. Repeating it adds nothing. */
export async function commitLayer(review: Review): Promise<void> {
  const { benchmark, facts, run, submission } = review;
  const extensions = facts.all("test-extender");
  const note = (texts: string[]): string =>
    truncate(texts.join("\n").trim(), MOST_NOTE_CHARACTERS) || "Not stated.";
  const layer = {
    key: run.id,
    submission_id: submission.submission_id,
    labelled_by: "model",
    problem: note(extensions.flatMap(({ findings }) => findings.map(({ problem }) => problem))),
    method: note(extensions.map(({ method }) => method)),
  } as const;

  let tests = layerTests(review).map(proposed);
  while (tests.length > 0) {
    try {
      await benchmark.addLayer({ ...layer, tests });
      return;
    } catch (error) {
      if (!isRefusal(error, "invalid")) throw error;
      // The benchmark has changed since they were staged: another review may have added the same input.
      const { accepted } = await benchmark.screen(tests);
      tests = accepted.length < tests.length ? accepted.map(proposed) : [];
    }
  }
}
