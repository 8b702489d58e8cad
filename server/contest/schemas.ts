import { z } from "zod";
import { Counts } from "../submissions/schemas.js";

export const Gap = z.object({
  from: z.string().describe("The worker that this row is compared with."),
  difference: z.number().describe("This row's figure less that worker's. Counts are compared as shares."),
  low: z.number().describe("The lower end of a paired 95% interval."),
  high: z.number(),
  significant: z.boolean().describe("Whether the interval leaves out zero."),
});
export type Gap = z.infer<typeof Gap>;

/** What a submission got on the private tests. */
export const FinalResult = z.object({
  private: Counts.nullable().describe("The private tests passed. Null if it could not be measured."),
  private_score: z.number().nullable().optional(),
  reason: z.string().optional().describe("Why it could not be measured."),
});
export type FinalResult = z.infer<typeof FinalResult>;

const Place = z.object({ rank: z.int().describe("Rows with equal figures share one."), worker: z.string() });

export const Standing = Place.extend({
  submission_id: z.string(),
  revision: z.int().describe("The revision of the terms that its public figures were measured under."),
  base: Counts.nullable(),
  score: z.number().nullable().optional(),
  solved: z.boolean().describe("Whether it is resolved, or passes every test."),
  ...FinalResult.partial().shape,
  gap: Gap.optional(),
});
export type Standing = z.infer<typeof Standing>;

/** A worker's row across the tasks of a collection. */
export const OverallStanding = Place.extend({
  tasks_solved: z.int().describe("The tasks that it has resolved or fully passed."),
  tasks_tested: z.int().describe("The tasks in which it has a valid result."),
  gap: Gap.optional(),
});
export type OverallStanding = z.infer<typeof OverallStanding>;

/** A row as workers see it. A reason may quote what a deliverable printed, and a gap tells of single tests. */
export const PublishedStanding = z.union([
  Standing.omit({ reason: true, gap: true }),
  OverallStanding.omit({ gap: true }),
]);

export const TaskResults = z.object({
  name: z.string(),
  results: z.array(Standing.omit({ gap: true })).describe("The task's own standings."),
  error: z.string().optional().describe("Why the task could not be read."),
});
export type TaskResults = z.infer<typeof TaskResults>;

export const Standings = z.object({
  standings: z.array(z.union([Standing, OverallStanding])).describe("Best first, one row for each worker."),
  closed_at: z.string().nullable(),
  measuring: z.int().describe("Final submissions that have yet to be measured on the private tests."),
  published: z.boolean().describe("Whether workers can see the standings."),
  tasks: z.array(TaskResults).optional().describe("Across a collection: each task's results."),
});
export type Standings = z.infer<typeof Standings>;
