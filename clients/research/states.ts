import { Refusal } from "../../server/support/refusal.js";

/** A run goes through the first eight in order, and may be abandoned at any point before the last. */
export const STATUSES = [
  "PLANNING",
  "PLAN_READY",
  "PLAN_APPROVED",
  "RUNNING",
  "RESULTS_READY",
  "ANALYZED",
  "CRITIQUED",
  "COMPLETED",
  "ABANDONED",
] as const;

export type ResearchState = (typeof STATUSES)[number];

export const isFinished = (status: ResearchState): boolean =>
  status === "COMPLETED" || status === "ABANDONED";

export const hasReached = (status: ResearchState, milestone: ResearchState): boolean =>
  status !== "ABANDONED" && STATUSES.indexOf(status) >= STATUSES.indexOf(milestone);

const PLAN_NEXT =
  "Plan the next run: load_planning_context, then create_planned_run (or `holdout research new`).";

const NEXT_ACTION: Record<ResearchState, string> = {
  PLANNING: "Fill in the run's plan, then run `holdout research ready`.",
  PLAN_READY: "A human reads the plan and approves it with `holdout research approve`. No tool approves.",
  PLAN_APPROVED: "Run the experiment with `holdout research record -- COMMAND`.",
  RUNNING: "Wait for the experiment. If it was interrupted, run `holdout research record -- COMMAND` again.",
  RESULTS_READY:
    "Analyse the results: load_analysis_context, then save_analysis (or `holdout research analyze`).",
  ANALYZED:
    "Someone other than the analyst critiques: load_critique_context, then save_critique (or `holdout research critique`).",
  CRITIQUED: "Close the run with complete_run (or `holdout research complete`).",
  COMPLETED: PLAN_NEXT,
  ABANDONED: PLAN_NEXT,
};

export const nextAction = (run?: { status: ResearchState }): string =>
  run ? NEXT_ACTION[run.status] : PLAN_NEXT;

/** `needs` says what was missing; `run` is the one that the protocol is waiting on. */
export const outOfOrder = (needs: string, run?: { path: string; status: ResearchState }): Refusal =>
  new Refusal(
    "wrong_state",
    `${needs}, but ${run ? `${run.path} is ${run.status}` : "there is no run yet"}.`,
    nextAction(run),
  );
