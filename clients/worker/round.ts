/** What a round has done so far, as its journal tells it. No script or model can misreport this. */
import type { Run, Step, StepContext } from "../../server/loops/index.js";
import type { Submission } from "../../server/submissions/schemas.js";
import { Refusal } from "../../server/support/refusal.js";

export type Round = Pick<StepContext, "run" | "steps">;

export interface Problem {
  id: string;
  statement: string;
}

export interface Idea {
  id: string;
  title: string;
  /** Its approach, rationale and risks. */
  description: string;
  problems: Problem[];
}

export interface SubmitterResult {
  commit: string;
  fault: string | null;
  submission: Submission | null;
}

export const actionOf = ({ input }: Step): unknown => (input as { action?: unknown } | null)?.action;

/** The output of the role's latest step, or of its latest with this action. */
function latest<Output>({ steps }: Round, role: string, action?: string): Output | undefined {
  const matches = (step: Step): boolean => step.status === "done" && (!action || actionOf(step) === action);
  return steps(role).findLast(matches)?.output as Output | undefined;
}

export const startOf = (round: Round): string | undefined =>
  latest<{ commit: string }>(round, "round-opener")?.commit;

export const problemsOf = (round: Round): Problem[] =>
  latest<{ problems: Problem[] }>(round, "worker-memory", "choose")?.problems ?? [];

export const ideaOf = (round: Round): Idea | undefined =>
  latest<{ idea: Idea | null }>(round, "worker-memory", "rank")?.idea ?? undefined;

export const planOf = (round: Round): { run_path: string; declined: string | null } | undefined =>
  latest(round, "research-recorder", "plan");

export const buildOf = (
  round: Round,
): { commit: string; summary: string; fault: string | null } | undefined => latest(round, "build-keeper");

export const uploadOf = (round: Round, action: "check" | "submit"): SubmitterResult | undefined =>
  latest(round, "submitter", action);

/** A script called a role before the step that it depends on. */
export function required<Value>(value: Value | undefined, needed: string): Value {
  if (value !== undefined) return value;
  throw new Refusal("forbidden", `This step needs ${needed} first.`, "Correct the loop's script.");
}

/** The run's id, as it appears in the wiki's ids and in its branch. */
export const nameOf = (run: Run): string =>
  (run.id.toLowerCase().match(/[a-z0-9]+/g) ?? ["run"]).join("-").slice(0, 70);

/** Names one effect of one run. The start time tells apart two projects that share a token. */
export const keyOf = (run: Run, step: string): string => `${nameOf(run)}/${run.started_at}/${step}`;
