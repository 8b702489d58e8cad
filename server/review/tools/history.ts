/** What this worker has already been told. */
import { z } from "zod";
import { Counts } from "../../submissions/schemas.js";
import { allPages, nextCursor, pageFields } from "../../support/paging.js";
import type { Review } from "../review.js";
import { pageStream, tool } from "./tool.js";

const Told = z.object({
  submission_id: z.string(),
  verdict: z.string(),
  base: Counts.nullish(),
  feedback: z.string().optional(),
});

/** Newest first. A branch of an old review sees nothing that was published after it began. */
export async function* earlierResults({
  submissions,
  submission,
}: Review): AsyncGenerator<z.infer<typeof Told>> {
  const until = submission.published_at ?? "9";
  for await (const other of allPages((cursor) =>
    submissions.list({ worker: submission.worker, cursor, limit: 20 }),
  )) {
    if (other.published_at && other.published_at < until) yield Told.parse(other);
  }
}

export const earlierFeedback = tool({
  name: "earlier_feedback",
  summary: "This worker's earlier published results and feedback, newest first.",
  input: z.object({ cursor: pageFields.cursor }),
  output: z.object({ items: z.array(Told), next_cursor: nextCursor }),
  run: (review, { cursor }) => pageStream(earlierResults(review), cursor),
});
