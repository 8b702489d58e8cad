import type { StepContext } from "../loops/index.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import type { Facts } from "./facts.js";
import type { ReviewParts } from "./parts.js";
import type { Workbench } from "./workbench.js";

/** One step's view of the review that it is part of. */
export interface Review extends ReviewParts, StepContext {
  submission: SubmissionRecord;
  facts: Facts;
  workbench: Workbench;
}

/** What deriving tests needs. It has no submission when the deliverable is a probe's mutant. */
export type Extension = Omit<Review, "submission"> & Partial<Pick<Review, "submission">>;
