/** What this worker has already been told. */
import { z } from "zod";
import { Counts } from "../../submissions/schemas.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import type { Review } from "../review.js";
import { pageStream, tool } from "./tool.js";

const Told = z.object({
  submission_id: z.string(),
  verdict: z.string(),
  base: Counts.nullish(),
  feedback: z.string().optional(),
});

/** Newest first. A branch of an old review sees nothing that was published later. */
export async function* earlierResults({
  submissions,
  submission,
}: Review): AsyncGenerator<z.infer<typeof Told>> {
  const isEarlier = (at?: string): boolean =>
    !!at && (!submission.published_at || at < submission.published_at);
  for await (const other of submissions.all({ worker: submission.worker })) {
    if (isEarlier(other.published_at)) yield Told.parse(other);
  }
}

export const earlierFeedback = tool({
  name: "earlier_feedback",
  summary: "This worker's earlier published results and feedback, newest first.",
  input: z.object({ cursor: pageFields.cursor }),
  output: z.object({ items: z.array(Told), next_cursor: nextCursor }),
  run: (review, { cursor }) => pageStream(earlierResults(review), cursor),
});
