/** Measures an old deliverable on today's benchmark, for the owner. It calls no model and changes no result. */
import { z } from "zod";
import { Summary } from "../measure/results/schemas.js";
import { scoreFields } from "../measure/score/scorer.js";
import { Counts, Published } from "../submissions/schemas.js";
import { Refusal } from "../support/refusal.js";
import { kindOf } from "../task/kind.js";
import { revisionOf } from "../task/terms.js";
import { resolutionOf } from "./feedback/repository.js";
import type { ReviewParts } from "./parts.js";
import type { Remeasure } from "./remeasure.js";

export const Rejudged = z.object({
  submission_id: z.string(),
  worker: z.string(),
  benchmark_commit: z.string(),
  revision: z.int(),
  tests: Counts.nullable().describe("Null if it could not be measured."),
  base: Counts.nullable(),
  resolved: z.boolean().optional().describe("In a repository task: whether every test passes."),
  ...Published.pick({ score: true, score_better: true, score_spread: true }).shape,
  summary: Summary.nullable(),
  reason: z.string().optional().describe("Why it could not be measured."),
});
export type Rejudged = z.infer<typeof Rejudged>;

export type Rejudge = (submissionId: string, signal?: AbortSignal) => Promise<Rejudged>;

/** The key of the per-test results of a submission's latest rejudging. */
export const rejudgeKey = (submissionId: string): string => `rejudge-${submissionId}`;

export function createRejudge(parts: ReviewParts, remeasure: Remeasure): Rejudge {
  const { submissions, benchmark, results } = parts;
  const underWay = new Map<string, Promise<Rejudged>>();

  async function rejudge(id: string, signal?: AbortSignal): Promise<Rejudged> {
    const submission = submissions.get(id);
    if (!submission.verdict || submission.pruned) {
      const why = submission.pruned ? "its zip has been pruned" : `it is ${submission.status}`;
      const hint = "Choose a published submission whose zip is still kept.";
      throw new Refusal("wrong_state", `Submission ${id} cannot be rejudged: ${why}.`, hint);
    }
    await benchmark.checkFrozenFiles();
    const snapshot = await benchmark.snapshot();
    const [key, revision] = [rejudgeKey(id), revisionOf(parts.project.terms)];
    results.remove(key);
    const reason = await remeasure(submission, { key, tests: snapshot.tests(), signal });
    // It may have been measured partly under each revision.
    if (revision !== revisionOf(parts.project.terms)) return rejudge(id, signal);
    const found = reason ?? (await results.summary(key, snapshot.layers));
    const terms = parts.project.sheet.benchmark;
    const resolved =
      kindOf(terms).takesChange && typeof found !== "string" ? resolutionOf(found).resolved : undefined;
    const heading = {
      submission_id: id,
      worker: submission.worker,
      benchmark_commit: snapshot.commit,
      revision,
      resolved,
      ...(await scoreFields({ ...parts, terms, signal }, typeof found === "string" ? null : key, snapshot)),
    };
    return typeof found === "string"
      ? { ...heading, tests: null, base: null, summary: null, reason: found }
      : { ...heading, tests: found.tests, base: found.base, summary: found };
  }

  return (id, signal) => {
    const rejudged = underWay.get(id) ?? rejudge(id, signal).finally(() => underWay.delete(id));
    underWay.set(id, rejudged);
    return rejudged;
  };
}
