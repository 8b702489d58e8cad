/** `worker run` in a collection's folder: each task in turn, until it is solved or closed. */
import { openJournal } from "../../../../server/loops/index.js";
import { HOUR_MS } from "../../../../server/support/clock.js";
import { EXIT, Refusal } from "../../../../server/support/refusal.js";
import { dollars } from "../../../../server/support/text.js";
import { type TaskList } from "../../../sdk/index.js";
import type { WorkerCollection } from "../../../worker/collection.js";
import { workerLayout } from "../../../worker/layout.js";
import { totalCostUsd } from "../../../worker/rounds.js";
import { type JsonOption, progress, report, table } from "../../output.js";
import { allTasks } from "../../submitting/tasks.js";

/** Works in one task's folder, and says why it stopped. */
type RunTask = (dir: string) => Promise<{ stopped: string; rounds: unknown[] }>;

const STOPS_ALL = ["unreachable", "unauthorized", "sandbox_unavailable"];
const FINE = ["solved", "closed", "rounds"];

/** Under a score, any usable answer may pass every test, so such a task is worked on for as long as it has budget. */
export const isDone = ({ state, scored, remaining }: TaskList["tasks"][number]): boolean =>
  state === "closed" || (state === "solved" && !(scored && remaining > 0));

function costOf(dir: string): number {
  const journal = openJournal(workerLayout(dir).stateDir);
  try {
    return totalCostUsd(journal);
  } finally {
    journal.close();
  }
}

/** The sheet's limits on cost and hours hold for all tasks together. One task's failure stops no other. */
export async function runAll(
  collection: WorkerCollection,
  options: JsonOption & { task?: string; signal: AbortSignal },
  runTask: RunTask,
): Promise<void> {
  const { limits } = collection.sheet;
  const startedAt = Date.now();
  const costs = new Map(collection.started().map((dir) => [dir, costOf(dir)]));
  const spent = (): number => [...costs.values()].reduce((sum, cost) => sum + cost, 0);
  const listed = (await allTasks(collection.client)).filter(({ name }) => name === (options.task ?? name));
  if (listed.length === 0)
    throw new Refusal(
      "not_found",
      `There is no task ${options.task ?? "for this worker"}.`,
      "`holdout task` lists them.",
    );

  async function work(name: string): Promise<{ stopped: string; rounds?: unknown[]; reason?: string }> {
    const hours = limits.hours - (Date.now() - startedAt) / HOUR_MS;
    if (options.signal.aborted) return { stopped: "interrupted" };
    if (hours <= 0 || spent() >= limits.cost_usd) return { stopped: hours <= 0 ? "hours" : "cost_usd" };
    const dir = collection.folderOf(name);
    const cost_usd = limits.cost_usd - spent() + (costs.get(dir) ?? 0);
    try {
      await collection.prepare(name, { ...limits, hours, cost_usd });
      return await runTask(dir).finally(() => costs.set(dir, costOf(dir)));
    } catch (error) {
      if (!(error instanceof Refusal) || STOPS_ALL.includes(error.code)) throw error;
      return { stopped: "failed", reason: `${error.message} ${error.hint}` };
    }
  }

  const tasks: ({ task: string } & Awaited<ReturnType<typeof work>>)[] = [];
  for (const [at, task] of listed.entries()) {
    const { name, state } = task;
    progress(`[${at + 1}/${listed.length}] ${name}`);
    tasks.push({ task: name, ...(isDone(task) ? { stopped: state } : await work(name)) });
  }
  const rows = tasks.map(({ task, stopped, rounds, reason }) => ({
    task,
    stopped,
    rounds: rounds?.length,
    reason,
  }));
  report(options, { tasks, cost_usd: spent() }, () => `${table(rows)}\nSpent ${dollars(spent())} in all.`);
  if (!tasks.every(({ stopped }) => FINE.includes(stopped))) process.exitCode = EXIT.no;
}
