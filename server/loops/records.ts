/** What the journal holds, as every reader sees it. */
import { z } from "zod";
import { parseInput } from "../support/parse.js";
import { Failure } from "./failure.js";

export const SideName = z.enum(["validator", "worker"]);
export type SideName = z.infer<typeof SideName>;

export const Fields = z.record(z.string(), z.unknown());
export type Fields = z.infer<typeof Fields>;

export const Usage = z.object({
  cost_usd: z.number(),
  input_tokens: z.int().describe("Cached ones included."),
  output_tokens: z.int(),
  turns: z.int(),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { cost_usd: 0, input_tokens: 0, output_tokens: 0, turns: 0 };

export const totalUsage = (usages: readonly Usage[]): Usage =>
  usages.reduce(
    (sum, usage) => ({
      cost_usd: sum.cost_usd + usage.cost_usd,
      input_tokens: sum.input_tokens + usage.input_tokens,
      output_tokens: sum.output_tokens + usage.output_tokens,
      turns: sum.turns + usage.turns,
    }),
    NO_USAGE,
  );

export const RunStatus = z.enum(["running", "waiting", "done", "failed"]);
export type RunStatus = z.infer<typeof RunStatus>;

export const isFinal = ({ status }: { status: RunStatus }): boolean =>
  status === "done" || status === "failed";

export const RunId = z
  .string()
  .regex(/^\w[\w.-]{0,119}$/, "may hold letters, digits, dots, dashes and underscores.");

export const parseRunId = (id: string): string => parseInput(RunId, id, { locate: () => "A run's id" });

export const RunSummary = z.object({
  id: z.string(),
  loop: z.string(),
  status: RunStatus.describe("A run that was interrupted stays `running` until it is resumed."),
  side: SideName,
  origin: z.enum(["live", "branch", "imported"]),
  subject: z.string().nullable().describe("What it is about, such as a submission."),
  parent: z
    .object({ id: z.string(), step: z.string(), label: z.string() })
    .nullable()
    .describe("Where a branch left the recorded run, and the name of its variant."),
  started_at: z.string(),
  ended_at: z.string().nullable(),
  failure: Failure.nullable(),
  usage: Usage,
});
export type RunSummary = z.infer<typeof RunSummary>;

export const Run = RunSummary.extend({
  args: Fields,
  params: Fields,
  output: z.unknown(),
  library_sha256: z.string().describe("The snapshot of the definitions, scripts and roles."),
  task_sha256: z.string(),
  max_cost_usd: z.number().nullable(),
  timeout_ms: z.number().nullable(),
});
export type Run = z.infer<typeof Run>;

export const ToolCall = z.object({
  name: z.string(),
  started_at: z.string(),
  duration_ms: z.number(),
  failed: z.boolean(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const Step = z.object({
  key: z.string().describe("Its place in the script's calls: `3.2.1` is call 3, branch 2, call 1."),
  loop: z.string(),
  role: z.string(),
  phase: z.string().nullable(),
  label: z.string().nullable(),
  performer: z.enum(["built_in", "claude", "command", "barred"]).describe("`barred`: an effect in a branch."),
  effects: z.boolean().describe("Whether it changes anything outside its run."),
  inherited: z.boolean().describe("Whether a branch took it over from its parent."),
  status: z.enum([...RunStatus.options, "interrupted"]),
  input: z.unknown().describe("What the script passed."),
  given: z.unknown().describe("What the role was given in its place; null if it was given `input`."),
  output: z.unknown(),
  failure: Failure.nullable().describe("Of a step that has not ended: what holds it up."),
  usage: Usage,
  tool_calls: z.array(ToolCall),
  attempts: z.int().describe("How many processes were started for it."),
  session: z
    .object({ id: z.string(), cost_usd: z.number(), turns: z.int() })
    .nullable()
    .describe("The Claude Code session, and how much of `usage` fell in it."),
  program: z
    .record(z.string(), z.string())
    .optional()
    .describe("Of a command: the SHA-256 of each file of its program, by path."),
  started_at: z.string(),
  duration_ms: z.number(),
  started_tick: z.int().describe("Ticks number the starts and ends of a run's steps, in order."),
  ended_tick: z.int().nullable(),
});
export type Step = z.infer<typeof Step>;

export type RunEvent =
  | { type: "step_started" | "step_ended"; step: Step; run: Run }
  | { type: "phase" | "log"; text: string; run: Run };

export const Question = z.object({
  question: z.string(),
  document: z
    .string()
    .default("")
    .describe("Everything that the owner is shown. An answer holds for this alone."),
});
export type Question = z.input<typeof Question>;

export const OwnerAnswer = z.object({
  decision: z.enum(["approve", "revise", "cancel"]).describe("approve, revise or cancel."),
  notes: z.string().max(20_000).default("").describe("What to change, or why."),
});
export type OwnerAnswer = z.infer<typeof OwnerAnswer>;

/** A stop for the owner. */
export const Stop = Question.extend({
  run: z.string(),
  step: z.string(),
  digest: z.string().describe("Of the question and the document."),
  asked_at: z.string(),
  answer: OwnerAnswer.nullable(),
});
export type Stop = z.infer<typeof Stop>;
