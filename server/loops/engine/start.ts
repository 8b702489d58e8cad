/** How a run enters the journal, is taken up again, or is given up. */
import { randomBytes } from "node:crypto";
import { isoTime } from "../../support/clock.js";
import { Refusal } from "../../support/refusal.js";
import { suitsSide } from "../definition.js";
import { failure } from "../failure.js";
import type { Journal } from "../journal.js";
import type { Library } from "../library.js";
import { type Fields, NO_USAGE, type Run, type RunEvent, type SideName } from "../records.js";

export interface RunRequest {
  loop: string;
  /** Starting an id that exists resumes that run, as it was first asked for. */
  id?: string;
  /** What the run is about, such as a submission's id. Its starter resumes it after the owner's answer. */
  subject?: string;
  args?: Fields;
  /** Checked against the definition, which gives the defaults. */
  params?: Fields;
  task?: string;
  /** By default the parameter `max_cost_usd`, if the loop has one. */
  maxCostUsd?: number;
  /** For all calls of Claude Code together, outages included. Built-in roles and our tools are not timed. */
  timeoutMs?: number;
  /** Takes a failed run up again at the step that failed. */
  retry?: boolean;
  /** Interrupts the run. With a `RunError` as its reason, it fails the run instead. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
}

export const newRunId = (prefix: string): string => `${prefix}-${randomBytes(4).toString("hex")}`;

export const costCapOf = ({ max_cost_usd: cap }: Fields): number | null =>
  typeof cap === "number" ? cap : null;

/** Saves a new run with its snapshots. Given a `parent`, it is a branch. Call it inside a commit. */
export function saveNewRun(
  journal: Journal,
  library: Library,
  side: SideName,
  request: RunRequest & { id: string; parent?: Run["parent"] },
  now: number,
): Run {
  const definition = library.definition(request.loop);
  library.text("script", request.loop);
  if (!suitsSide(definition, side)) {
    const message = `${request.loop} is a loop of the ${definition.side}, and this is the ${side}'s side.`;
    throw new Refusal("wrong_state", message, "See this project's loops with `holdout loop list`.");
  }
  const params = library.params(request.loop, request.params);
  const run: Run = {
    id: request.id,
    loop: request.loop,
    status: "running",
    side,
    origin: request.parent ? "branch" : "live",
    subject: request.subject ?? null,
    parent: request.parent ?? null,
    started_at: isoTime(now),
    ended_at: null,
    failure: null,
    usage: NO_USAGE,
    args: request.args ?? {},
    params,
    output: null,
    library_sha256: journal.saveSnapshot(library.snapshot),
    task_sha256: journal.saveSnapshot(request.task ?? ""),
    max_cost_usd: request.maxCostUsd ?? costCapOf(params),
    timeout_ms: request.timeoutMs ?? null,
  };
  journal.saveRun(run);
  return run;
}

/** Marks a run as running again, with the step that failed it, if any, to be done afresh. Call it inside a commit. */
export function reopenRun(journal: Journal, run: Run): Run {
  const failed =
    run.status === "failed" ? journal.steps(run.id).filter((step) => step.status === "failed") : [];
  for (const step of failed) {
    const afresh = { failure: null, session: null, duration_ms: 0, ended_tick: null };
    journal.saveStep(run.id, { ...step, ...afresh, status: "interrupted" });
  }
  const reopened: Run = { ...run, status: "running", failure: null, ended_at: null };
  journal.saveRun(reopened);
  return reopened;
}

/** Ends a run that nobody will drive any further. */
export function abandonRun(journal: Journal, id: string, why: string, now: number): void {
  const run = journal.get(id);
  if (run.ended_at) return;
  const ended: Run = { ...run, status: "failed", failure: failure("refused", why), ended_at: isoTime(now) };
  journal.durably(() => journal.saveRun(ended));
}
