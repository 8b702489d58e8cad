import { z } from "zod";
import { Counts } from "../submissions/schemas.js";

const Figures = z.object({ base: Counts.nullable(), score: z.number().nullable().optional() });

export const ChangedResult = z.object({
  submission_id: z.string(),
  worker: z.string(),
  published: Figures,
  amended: Figures.describe("Under the new revision, on today's base layer."),
  tests_changed: z.int().describe("Tests of any layer that passed and would fail, or the reverse."),
  reason: z.string().optional().describe("Why it could not be measured."),
});
export type ChangedResult = z.infer<typeof ChangedResult>;

export const Amendment = z.object({
  frozen: z.boolean().describe("False after a dry run."),
  revision: z.int(),
  sha256: z.string().describe("Names this correction, for `approve`."),
  changed: z.array(z.string()).describe("The settings and files that differ from the last revision."),
  warnings: z.array(z.string()),
  compared: z.int().optional().describe("How many tested submissions were measured under the correction."),
  changes: z
    .array(ChangedResult)
    .optional()
    .describe("Those whose results would differ. Published ones stand."),
  commit: z.string().optional(),
});
export type Amendment = z.infer<typeof Amendment>;
