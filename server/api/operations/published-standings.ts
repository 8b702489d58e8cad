/** What `query` tells a worker of a contest. */
import { z } from "zod";
import { overallStandings } from "../../contest/overall.js";
import { PublishedStanding } from "../../contest/schemas.js";
import { SECOND_MS } from "../../support/clock.js";
import type { Needing } from "../context.js";
import { readTaskReports } from "./contest.js";

export const ContestView = z.object({
  contest: z
    .object({
      closes_at: z.string().nullable(),
      closed_at: z.string().nullable(),
      private_tests: z
        .boolean()
        .describe("Whether the final ranking is by tests that no review has touched."),
      final_submission_id: z
        .string()
        .nullable()
        .describe("The one that you chose with `final`, or else your last valid one."),
    })
    .optional()
    .describe("Where there is a deadline, a close or private tests."),
  standings: z.array(PublishedStanding).optional().describe("Best first, if the owner has published them."),
  overall_standings: z.array(PublishedStanding).optional().describe("The same across a collection's tasks."),
});
type ContestView = z.input<typeof ContestView>;

type Overall = Needing<"catalog" | "workers" | "overall" | "clock">;

export async function contestView(
  context: Needing<"contest" | "entries" | "standings" | "project" | "home"> & Overall,
): Promise<ContestView> {
  const { contest, entries, standings, project, caller } = context;
  contest.settle();
  const facts = {
    closes_at: contest.closesAt,
    closed_at: contest.closedAt(),
    private_tests: Boolean(project.terms.private_tests),
  };
  const isContest = Object.values(facts).some(Boolean);
  return {
    contest: isContest ? { ...facts, final_submission_id: entries.finalOf(caller.name) } : undefined,
    standings: contest.isPublished() ? standings().standings : undefined,
    overall_standings: context.home.collection && (await publishedOverall(context)),
  };
}

/** `query` has no rate limit, so every task is read for it this often at most. */
const KEPT_MS = 5 * SECOND_MS;
const kept = new WeakMap<object, { until: number; rows: Promise<ContestView["standings"]> }>();

function publishedOverall(context: Overall): Promise<ContestView["standings"]> | undefined {
  const { overall, clock } = context;
  if (!overall.isPublished()) return undefined;
  const last = kept.get(overall);
  if (last && clock() < last.until) return last.rows;
  const rows = readTaskReports(context).then(overallStandings);
  const reading = { until: Infinity, rows: rows.finally(() => (reading.until = clock() + KEPT_MS)) };
  kept.set(overall, reading);
  return reading.rows;
}
