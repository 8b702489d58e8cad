/** Measures a reviewed deliverable again, as its review installed it. No model is called, and no worker is told. */
import type { Journal } from "../loops/index.js";
import { measureLacking } from "../measure/lacking.js";
import { type Measurer } from "../measure/measurer.js";

import type { TestGroups } from "../measure/types.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { factsOf } from "./facts.js";
import { describeFailure } from "./feedback/examples.js";
import type { ReviewParts } from "./parts.js";
import { reviewRunId } from "./runs.js";
import { deliverableOf } from "./workbench.js";

/** Goes on from the results that are stored under the key. Gives the reason if it cannot be measured. */
export type Remeasure = (
  submission: SubmissionRecord,
  request: { key: string; tests: TestGroups; signal?: AbortSignal; measurer?: Measurer },
) => Promise<string | undefined>;

export const createRemeasure =
  (parts: ReviewParts, journal: Journal): Remeasure =>
  async (submission, { measurer = parts.measurer, ...request }) => {
    const facts = factsOf((role) => journal.steps(reviewRunId(submission.submission_id), role));
    const deliverable = { ...deliverableOf(parts, submission), adapter: facts.last("installer")?.adapter };
    const installed = await measurer.install(deliverable, request.signal);
    if (!installed.ok) return describeFailure(installed);
    const { usable } = await measureLacking({ ...parts, measurer }, { ...request, installed }).finally(
      installed.dispose,
    );
    return usable ? undefined : "It gave no answer to any test that was run.";
  };
