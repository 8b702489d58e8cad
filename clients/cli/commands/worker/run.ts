import type { Command } from "commander";
import type { RunEvent } from "../../../../server/loops/index.js";
import { withLock } from "../../../../server/support/database.js";
import { isAncestor } from "../../../../server/support/git.js";
import { EXIT } from "../../../../server/support/refusal.js";
import { dollars } from "../../../../server/support/text.js";
import { createWorkerEngine, type WorkerEngine } from "../../../worker/engine.js";
import { achievementOf, BEST_BRANCH, bestExperiment, experimentId } from "../../../worker/experiments.js";
import { type Round, uploadOf } from "../../../worker/round.js";
import { runRounds, type StopReason, totalCostUsd } from "../../../worker/rounds.js";
import { openWorker, requireConfinement, type WorkerProject } from "../../../worker/worker.js";
import { numberBetween, untilInterrupted } from "../../options.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../../output.js";
import { headline } from "../../submitting/describe.js";

type Options = JsonOption & { rounds?: number; newRound?: boolean };

const STOPS: Record<StopReason, string> = {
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
    .option("--new-round", "give up a round that is unfinished or failed, keeping its work on its branch")
    .option(...JSON_FLAG)
    .action(async (dir = ".", options: Options) => {
      const worker = await openWorker(dir, process.env, progress);
      await withLock(worker.lockFile, `A worker is already running in ${worker.dir}.`, async () => {
        await requireConfinement(worker);
        const engine = createWorkerEngine(worker);
        await run(worker, engine, options).finally(() => engine.close());
      });
    });
}

async function run(worker: WorkerProject, engine: WorkerEngine, options: Options): Promise<void> {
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
    progress(
      `${id}  ${spent()}  ${result}${idea ? `: ${idea}` : ""}${submission ? `\n${headline(submission)}` : ""}`,
    );
  }

  const stopped = await runRounds(worker, engine, {
    ...options,
    signal: untilInterrupted(),
    onEvent,
    onRoundEnd,
  });
  const { id, commit, metrics } = bestExperiment(worker.wiki.graph()) ?? {};
  const best = id ? { experiment: id, commit, ...metrics } : null;
  // The branch cannot follow while the owner has it checked out.
  const onBranch = commit && (await isAncestor(worker.checkout, commit, BEST_BRANCH));
  const ground = best
    ? `The best build ${metrics?.score === undefined ? "passes" : "has"} ${achievementOf(metrics)}: commit ${commit}${onBranch ? `, on the branch ${BEST_BRANCH}` : ""}.`
    : "No build has been kept yet.";
  report(
    options,
    { stopped, rounds, best, cost_usd: totalCostUsd(engine.journal) },
    () => `${STOPS[stopped]}\n${ground}\nSpent ${spent()} in all.`,
  );
  if (stopped !== "closed" && stopped !== "rounds") process.exitCode = EXIT.no;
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
