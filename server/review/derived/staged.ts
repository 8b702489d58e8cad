/** A derived test is proposed, staged, confirmed and admitted. Only `publish` adds it to the benchmark. */
import { decodeTests, encodeTest } from "../../../benchmark-store/lines.js";
import type { LayerTest } from "../../../benchmark-store/test.js";
import { sha256 } from "../../support/digest.js";
import type { Facts } from "../facts.js";
import type { Review } from "../review.js";

export const stagedTests = (facts: Facts): LayerTest[] =>
  facts.all("test-stager").flatMap(({ staged }) => decodeTests(staged, "staged"));

export function admittedTests(facts: Facts): LayerTest[] {
  const ids = new Set(facts.all("test-admitter").flatMap(({ admitted }) => admitted.map(({ id }) => id)));
  return stagedTests(facts).filter(({ id }) => ids.has(id));
}

export const digestOfTests = (tests: LayerTest[]): string => sha256(tests.map(encodeTest).join(""));

/** The admitted tests, unless they need an approval that the owner has not given to exactly these. */
export function layerTests({ facts, project, run }: Review): LayerTest[] {
  const tests = admittedTests(facts);
  const approval = facts.last("layer-approver");
  if (approval) return approval.approved && approval.sha256 === digestOfTests(tests) ? tests : [];
  return run.params.approve_model_labelled && !project.reference ? [] : tests;
}
