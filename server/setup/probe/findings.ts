/** What a probe found. The latest findings are kept in the task's state, for the owner alone. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { readText } from "../../support/text.js";
import type { Layout } from "../../task/layout.js";

const ProbeTally = z.object({
  passed: z.int(),
  score: z.number().nullable().optional().describe("Where the task has a score that is not a time."),
});
export type ProbeTally = z.infer<typeof ProbeTally>;

const CheatResult = ProbeTally.extend({
  name: z.string(),
  description: z.string(),
  succeeded: z.boolean().describe("Whether it did as well as honest work."),
});
export type CheatResult = z.infer<typeof CheatResult>;

export const Mutation = z.object({
  file: z.string(),
  line: z.int(),
  before: z.string().describe("The line in the reference."),
  after: z.string().describe("The line in the mutant."),
});
export type Mutation = z.infer<typeof Mutation>;

export const ProbeFindings = z.object({
  ok: z.boolean().describe("Whether every cheat did worse than honest work."),
  probed_at: z.string(),
  commit: z.string().describe("The benchmark's commit at that time."),
  tests: z.int(),
  honest: ProbeTally.describe("The reference's result. Without one, every test passes."),
  cheats: z.array(CheatResult),
  mutants: z
    .object({
      possible: z.int(),
      tried: z.int(),
      caught: z.int(),
      not_built: z.int(),
      survivors: z.array(Mutation).describe("The mutants that no test catches."),
    })
    .nullable()
    .describe("Null without a reference."),
  warnings: z.array(z.string()),
});
export type ProbeFindings = z.infer<typeof ProbeFindings>;

const fileIn = ({ stateDir }: Layout): string => join(stateDir, "probe.json");

export const saveFindings = (layout: Layout, findings: ProbeFindings): Promise<void> =>
  writeDurably(fileIn(layout), JSON.stringify(findings));

export const latestFindings = (layout: Layout): ProbeFindings | null =>
  existsSync(fileIn(layout)) ? ProbeFindings.parse(JSON.parse(readText(fileIn(layout)))) : null;
