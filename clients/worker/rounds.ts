/**
 * Round after round, until the task closes or a limit is reached. Each round is one run of the
 * engine, and nothing is kept outside the journal, the wiki and git: after any interruption the
 * last run is taken up where it stopped.
 */
import { setTimeout as sleep } from "node:timers/promises";
import {
  costCapOf,
  type FailureKind,
  type Journal,
  type Run,
  RunError,
  type RunEvent,
  type RunRequest,
  type RunSummary,
} from "../../server/loops/index.js";
import { HOUR_MS, MINUTE_MS, SECOND_MS, timerMs } from "../../server/support/clock.js";
import { messageOf, Refusal } from "../../server/support/refusal.js";
import type { WorkerEngine } from "./engine.js";
import { advanceBestBranch, experimentId, recordExperiment } from "./experiments.js";
import { closeResearchRun } from "./roles/research-recorder.js";
import { actionOf, ideaOf, type Round, uploadOf } from "./round.js";
import { BRANCH_PREFIX } from "./trees.js";
import type { WorkerProject } from "./worker.js";

/** The subject of every run that is a round. */
const SUBJECT = "round";

/** The run holds a snapshot of its script, so these would only happen again. */
const PERMANENT_FAILURES: readonly FailureKind[] = ["script_error", "journal_mismatch", "refused"];

export type StopReason = "closed" | "rounds" | "idle_rounds" | "cost_usd" | "hours" | "interrupted";

export interface RoundsOptions {
  /** Stop after this many. */
  rounds?: number;
  /** Give up a round that is unfinished or failed, instead of going on with it. */
  newRound?: boolean;
  signal: AbortSignal;
  onEvent: (event: RunEvent) => void;
  onRoundEnd: (round: Round) => void;
}

export async function runRounds(
  worker: WorkerProject,
  engine: WorkerEngine,
  options: RoundsOptions,
): Promise<StopReason> {
  const overtime = AbortSignal.timeout(timerMs(worker.sheet.limits.hours * HOUR_MS));
  try {
    return await playUntilStop(worker, engine, {
      ...options,
      signal: AbortSignal.any([options.signal, overtime]),
    });
  } catch (error) {
    if (options.signal.aborted) return "interrupted";
    if (overtime.aborted) return "hours";
    throw error;
  }
}

async function playUntilStop(
  worker: WorkerProject,
  engine: WorkerEngine,
  options: RoundsOptions,
): Promise<StopReason> {
  const { limits } = worker.sheet;
  const [last] = engine.journal.list({ subject: SUBJECT, origin: "live", limit: 1 }).items;
  let request: RunRequest | undefined;
  if (last && goesOn(last, engine.journal, options)) request = { loop: last.loop, id: last.id, retry: true };
  else if (last) await endRound(worker, engine, await giveUp(engine, last));

  for (let played = 0, idle = 0; ; played++, request = undefined) {
    if (!request) {
      if (await isClosed(worker, engine, options.signal)) return "closed";
      if (played >= (options.rounds ?? Infinity)) return "rounds";
      if (idle >= limits.idle_rounds) return "idle_rounds";
      if (totalCostUsd(engine.journal) >= limits.cost_usd) return "cost_usd";
      request = await nextRound(worker, engine, options.signal);
    }
    const round = await endRound(worker, engine, await play(worker, engine, request, options));
    options.onRoundEnd(round);
    await optimize(worker, engine, round, options.signal);
    idle = uploadOf(round, "submit")?.submission?.verdict ? 0 : idle + 1;
  }
}

function optimize(
  { sheet, say }: WorkerProject,
  engine: WorkerEngine,
  { run }: Round,
  signal: AbortSignal,
): Promise<void> {
  return engine.optimizeAfter(run.id, {
    maxCostUsd:
      sheet.optimizer_usd &&
      Math.min(sheet.optimizer_usd, sheet.limits.cost_usd - totalCostUsd(engine.journal)),
    signal,
    onProblem: (_problem, advice) => say(advice),
    onEnd: ({ id, failure, output }) => say(`${id}  ${failure?.message ?? JSON.stringify(output)}`),
    onError: (error) => say(`The optimizer was interrupted: ${messageOf(error)}`),
  });
}

function goesOn({ id, status, failure }: RunSummary, journal: Journal, { newRound }: RoundsOptions): boolean {
  if (failure) return !newRound && !PERMANENT_FAILURES.includes(failure.kind);
  // A submission may have been spent, so its result is fetched whatever was asked.
  const maySubmit = journal.steps(id, "submitter").some((step) => actionOf(step) === "submit");
  return status !== "done" && (!newRound || maySubmit);
}

/** Fails a run at its next step. One that is over is given as it is. */
function giveUp(engine: WorkerEngine, { loop, id }: RunSummary): Promise<Run> {
  const stop = new AbortController();
  const onEvent = (): void => stop.abort(new RunError("refused", "The owner asked for a new round."));
  return engine.run({ loop, id, signal: stop.signal, onEvent });
}

const allRuns = (journal: Journal): RunSummary[] => journal.list({ limit: 2 ** 31 }).items;

export const totalCostUsd = (journal: Journal): number =>
  allRuns(journal).reduce(
    (sum, { origin, usage }) => (origin === "imported" ? sum : sum + usage.cost_usd),
    0,
  );

/** Waits while submissions made elsewhere hold the last slots, since those may yet be freed. */
async function isClosed(
  { say }: WorkerProject,
  { validator }: WorkerEngine,
  signal: AbortSignal,
): Promise<boolean> {
  for (let looks = 0; ; looks++) {
    const { state, remaining } = await validator.service(signal);
    if (state === "closed" || (state === "open" && remaining > 0)) return state === "closed";
    if (looks === 0)
      say(
        state === "blocked"
          ? "The validator is blocked. Waiting for its owner."
          : "Waiting for submissions in flight.",
      );
    await sleep(5 * SECOND_MS, undefined, { signal });
  }
}

async function nextRound(
  worker: WorkerProject,
  engine: WorkerEngine,
  signal: AbortSignal,
): Promise<RunRequest> {
  const { loop, params, limits } = worker.sheet;
  const { task, requirements, assets } = await engine.validator.terms(signal);
  const roundCap = costCapOf(engine.library().params(loop, params)) ?? Infinity;
  return {
    loop,
    id: await nextId(worker, engine.journal),
    subject: SUBJECT,
    args: { requirements, assets },
    params,
    task: task.text,
    maxCostUsd: Math.min(roundCap, limits.cost_usd - totalCostUsd(engine.journal)),
    timeoutMs: limits.round_minutes * MINUTE_MS,
  };
}

/** Branches count too, so that a fresh `.holdout/` in the same repository overwrites no attempt. */
async function nextId({ checkout }: WorkerProject, journal: Journal): Promise<string> {
  const branches = await checkout.run([
    "for-each-ref",
    "--format=%(refname:lstrip=-1)",
    `refs/heads/${BRANCH_PREFIX}`,
  ]);
  const names = [...branches.split("\n"), ...allRuns(journal).map(({ id }) => id)];
  const highest = names.reduce(
    (most, name) => Math.max(most, Number(/^round-(\d+)$/.exec(name)?.[1] ?? 0)),
    0,
  );
  return `round-${String(highest + 1).padStart(3, "0")}`;
}

/** Drives a round to its end, through any stops for the owner. */
async function play(
  { say }: WorkerProject,
  engine: WorkerEngine,
  request: RunRequest,
  options: RoundsOptions,
): Promise<Run> {
  const { signal, onEvent } = options;
  for (let { retry } = request; ; ) {
    const run = await engine.run({ ...request, retry, signal, onEvent });
    if (run.status === "done") return run;
    // A usage limit may last longer than a round, and ends by itself.
    retry = run.failure?.kind === "outage";
    if (retry) {
      say(`${run.id}  ${run.failure?.message} Still trying, until limits.hours.`);
      continue;
    }
    if (run.failure) {
      const hint = PERMANENT_FAILURES.includes(run.failure.kind)
        ? "Correct the loop, then run this again to start a new round."
        : "Put that right, then run this again to go on from that step; or give the round up with --new-round.";
      throw new Refusal("wrong_state", `${run.id} failed. ${run.failure.message}`, hint);
    }
    const unanswered = (): string[] =>
      engine.journal.stops(run.id).flatMap(({ answer, question }) => (answer ? [] : question));
    const asked = unanswered();
    say(`${run.id} waits for \`holdout loop answer\`: ${asked.join(" ")}`);
    while (asked.length > 0 && unanswered().length === asked.length)
      await sleep(SECOND_MS, undefined, { signal });
  }
}

/** Everything that follows a round, finished or given up. It runs again after a crash, so it must be idempotent. */
async function endRound(worker: WorkerProject, { journal, trees }: WorkerEngine, run: Run): Promise<Round> {
  const round: Round = { run, steps: (role) => journal.steps(run.id, role) };
  if (run.failure && ideaOf(round)) {
    const why = `The round was given up: ${run.failure.message}`;
    const unsaved = trees.isOpen(round) && !worker.wiki.graph().node(experimentId(round));
    if (unsaved) await trees.keep(round, (await trees.commit(round, why)).commit);
    recordExperiment(worker.wiki, round, why);
    await closeResearchRun(worker, round);
  }
  await advanceBestBranch(worker);
  await trees.sweep((id) => id === run.id);
  return round;
}
