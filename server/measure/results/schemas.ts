import { z } from "zod";
import { OUTCOMES } from "../outcome.js";

export const Tally = z.object({
  total: z.int(),
  passed: z.int(),
  failed: z.int(),
  outcomes: z.partialRecord(z.enum(OUTCOMES), z.int()).describe("How many tests ended in each way."),
});
export type Tally = z.infer<typeof Tally>;

export const Summary = z.object({
  tests: Tally,
  base: Tally,
  lacking: z.int().describe("Active tests that have no result, and are in no count."),
  layers: z.array(Tally.extend({ layer: z.string() })),
  topics: z.array(Tally.extend({ topic: z.string().nullable() })),
  metrics: z
    .array(z.object({ name: z.string(), mean: z.number(), count: z.int() }))
    .describe("Each metric's mean over the tests that reported it."),
});
export type Summary = z.infer<typeof Summary>;

export const StoredResult = z.object({
  layer: z.string(),
  position: z.int().describe("Its place in its layer, from 0."),
  id: z.string(),
  topic: z.string().nullable(),
  outcome: z.enum(OUTCOMES),
  metrics: z.record(z.string(), z.number()),
  output: z.string().optional().describe("The start of the answer, for a layer's first 1,000 failures."),
  stderr: z.string().optional(),
  ending: z
    .object({
      exit_code: z.int().nullable().describe("Null if a limit stopped it."),
      memory_mb: z.number().optional().describe("What it was seen to hold, if it passed the memory limit."),
      seconds: z.number().optional(),
      stdout: z.string().optional().describe("The end of what it printed."),
    })
    .optional()
    .describe("How a program ended that gave no answer."),
  answer: z.string().optional().describe("As JSON, where the score is computed from answers."),
});
export type StoredResult = z.infer<typeof StoredResult>;
