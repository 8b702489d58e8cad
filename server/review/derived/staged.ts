/** A derived test is proposed, staged, confirmed and admitted. Only `publish` adds it to the benchmark. */

import { decodeTests, encodeTest } from "../../../benchmark-store/lines.js";
import type { LayerTest } from "../../../benchmark-store/test.js";
import { sha256 } from "../../support/digest.js";
import { isRefusal } from "../../support/refusal.js";
import { truncate } from "../../support/text.js";
import type { Facts } from "../facts.js";
import type { Extension } from "../review.js";
import { proposed } from "./proposals.js";

export const stagedTests = (facts: Facts): LayerTest[] =>
  facts.all("test-stager").flatMap(({ staged }) => decodeTests(staged, "staged"));

export function admittedTests(facts: Facts): LayerTest[] {
  const ids = new Set(facts.all("test-admitter").flatMap(({ admitted }) => admitted.map(({ id }) => id)));
  return stagedTests(facts).filter(({ id }) => ids.has(id));
}

export const digestOfTests = (tests: LayerTest[]): string => sha256(tests.map(encodeTest).join(""));

/** The admitted tests, unless they need an approval that the owner has not given to exactly these. */
export function layerTests({ facts, project, run }: Extension): LayerTest[] {
  const tests = admittedTests(facts);
  const approval = facts.last("layer-approver");
  if (approval) return approval.approved && approval.sha256 === digestOfTests(tests) ? tests : [];
  return run.params.approve_model_labelled && !project.reference ? [] : tests;
}

const MAX_NOTE_CHARACTERS = 4000;

/** Adds this review's tests as one layer, screened as an owner's tests are. Repeating it adds nothing. */
export async function commitLayer(review: Extension): Promise<void> {
  const { benchmark, facts, run, submission } = review;
  const extensions = facts.all("test-extender");
  const note = (texts: string[]): string =>
    truncate(texts.join("\n").trim(), MAX_NOTE_CHARACTERS) || "Not stated.";
  const layer = {
    key: run.id,
    submission_id: submission?.submission_id,
    labelled_by: "model",
    problem: note(extensions.flatMap(({ findings }) => findings.map(({ problem }) => problem))),
    method: note(extensions.map(({ method }) => method)),
  } as const;

  const isUndisputed = (test: LayerTest): boolean =>
    (benchmark.disputes.statusOfProposal(test) ?? "dismissed") === "dismissed";
  let tests = layerTests(review).filter(isUndisputed).map(proposed);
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
