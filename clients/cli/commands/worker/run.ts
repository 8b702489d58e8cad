import type { Command } from "commander";
import type { RunEvent } from "../../../../server/loops/index.js";
import { withLock } from "../../../../server/support/database.js";
import { isAncestor } from "../../../../server/support/git.js";
import { EXIT, Refusal } from "../../../../server/support/refusal.js";
import { dollars } from "../../../../server/support/text.js";
import { openWorkerCollection } from "../../../worker/collection.js";
import { createWorkerEngine, type WorkerEngine } from "../../../worker/engine.js";
import { achievementOf, BEST_BRANCH, bestExperiment, experimentId } from "../../../worker/experiments.js";
import { type Round, uploadOf } from "../../../worker/round.js";
import { runRounds, type StopReason, totalCostUsd } from "../../../worker/rounds.js";
import { openWorker, requireConfinement, type WorkerProject } from "../../../worker/worker.js";
import { numberBetween, untilInterrupted } from "../../options.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../../output.js";
import { headline } from "../../submitting/describe.js";
import { runAll } from "./run-all.js";

type Options = JsonOption & { rounds?: number; newRound?: boolean; task?: string };

const STOPS: Record<StopReason | "solved", string> = {
  solved: "The task is solved.",
  closed: "The task is closed.",
  rounds: "The rounds that were asked for are done.",
  idle_rounds:
    "Stopped at limits.idle_rounds: too many rounds in a row got no verdict. `holdout wiki search --type exp` lists them.",
  cost_usd: "Stopped at limits.cost_usd. Raise it in holdout.yaml to go on.",
  hours: "Stopped at limits.hours. Run this again to go on.",
  interrupted: "Interrupted. Run this again to go on.",
};

export function defineRun(command: Command): void {
  command
    .description("Run research rounds until the task closes, going on from wherever the last call stopped")
    .option("--rounds <n>", "stop after this many rounds", numberBetween(1))
    .option("--task <name>", "in a folder for a whole collection: work on this task alone")
    .option("--new-round", "give up a round that is unfinished or failed, keeping its work on its branch")
    .option(...JSON_FLAG)
    .action(async (dir = ".", options: Options) => {
      const signal = untilInterrupted();
      const collection = openWorkerCollection(dir, process.env);
      if (!collection) return reportRun(options, await runIn(dir, { ...options, signal }));
      await withLock(collection.lockFile, `A worker is already running in ${dir}.`, () =>
        runAll(collection, { ...options, signal }, async (folder) => {
          const { outcome } = await runIn(folder, { ...options, signal, untilSolved: true });
          return outcome;
        }),
      );
    });
}

type Running = Options & { signal: AbortSignal; untilSolved?: boolean };

async function runIn(dir: string, options: Running) {
  const worker = await openWorker(dir, process.env, progress);
  if (options.task && options.task !== worker.sheet.task) {
    const hint = "`holdout worker init FOLDER --task NAME` makes a folder for it.";
    throw new Refusal("bad_input", `${worker.dir} is not the folder of the task ${options.task}.`, hint);
  }
  return withLock(worker.lockFile, `A worker is already running in ${worker.dir}.`, async () => {
    await requireConfinement(worker);
    const engine = createWorkerEngine(worker);
    return run(worker, engine, options).finally(() => engine.close());
  });
}

function reportRun(options: Options, { outcome, bestBuild }: Awaited<ReturnType<typeof run>>): void {
  const { stopped, cost_usd } = outcome;
  report(options, outcome, () => `${STOPS[stopped]}\n${bestBuild}\nSpent ${dollars(cost_usd)} in all.`);
  if (stopped !== "closed" && stopped !== "rounds") process.exitCode = EXIT.no;
}

async function run(worker: WorkerProject, engine: WorkerEngine, options: Running) {
  const solved = new AbortController();
  const spent = (): string => dollars(totalCostUsd(engine.journal));
  const rounds: ReturnType<typeof summaryOf>[] = [];

  function onEvent(event: RunEvent): void {
    if (event.type === "log") progress(`${event.run.id}  ${event.text}`);
    if (event.type !== "step_started") return;
    const { phase, role, label } = event.step;
    progress([event.run.id, spent(), phase, label ? `${role} (${label})` : role].filter(Boolean).join("  "));
  }

  function onRoundEnd(round: Round): void {
    const summary = summaryOf(worker, round);
    rounds.push(summary);
    const { id, idea, result, submission } = summary;
    const passesAll =
      submission?.resolved ?? (submission?.tests?.failed === 0 && submission.score === undefined);
    if (options.untilSolved && passesAll) solved.abort();
    progress(
      `${id}  ${spent()}  ${result}${idea ? `: ${idea}` : ""}${submission ? `\n${headline(submission)}` : ""}`,
    );
  }

  const stopped = await runRounds(worker, engine, {
    ...options,
    signal: AbortSignal.any([options.signal, solved.signal]),
    onEvent,
    onRoundEnd,
  });
  const { id, commit, metrics } = bestExperiment(worker.wiki.graph()) ?? {};
  const best = id ? { experiment: id, commit, ...metrics } : null;
  // The branch cannot follow while the owner has it checked out.
  const onBranch = commit && (await isAncestor(worker.checkout, commit, BEST_BRANCH));
  const bestBuild = best
    ? `The best build ${metrics?.score === undefined ? "passes" : "has"} ${achievementOf(metrics)}: commit ${commit}${onBranch ? `, on the branch ${BEST_BRANCH}` : ""}.`
    : "No build has been kept yet.";
  const why = solved.signal.aborted ? ("solved" as const) : stopped;
  return { outcome: { stopped: why, rounds, best, cost_usd: totalCostUsd(engine.journal) }, bestBuild };
}

function summaryOf({ wiki }: WorkerProject, round: Round) {
  const experiment = wiki.graph().node(experimentId(round));
  return {
    id: round.run.id,
    idea: experiment?.title ?? null,
    result: experiment?.result ?? "no idea",
    commit: experiment?.commit ?? null,
    submission: uploadOf(round, "submit")?.submission ?? null,
    cost_usd: round.run.usage.cost_usd,
  };
}
