/** Runs the `improve` loop on the engine, with this job's roles, until it ends or is interrupted. */
import {
  type EngineHooks,
  type Journal,
  type Run,
  type RunEvent,
  SHIPPED_LIBRARY,
} from "../../server/loops/index.js";
import { createEngine } from "../../server/loops/runtime.js";
import { Refusal } from "../../server/support/refusal.js";
import { commandRoles } from "./agents.js";
import { timeBudget } from "./budget.js";
import { claudeHooks } from "./claude.js";
import type { ImproveJob } from "./job.js";
import type { AttemptRow } from "./results.js";
import { improveRoles } from "./roles.js";

export const LOOP = "improve";

export interface DriveOptions {
  /** The command that starts Claude Code. */
  claude: string[];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  say: (text: string) => void;
}

export async function drive(
  job: ImproveJob,
  id: string,
  journal: Journal,
  options: DriveOptions,
): Promise<Run> {
  const { start, settings, checks, checkout } = job;
  const budget = timeBudget(settings.time_budget, journal.steps(id));
  let pause = new AbortController();
  const hooks: EngineHooks = {
    name: "worker",
    builtIns: { ...improveRoles(job, budget), ...commandRoles(job, budget) },
    ...claudeHooks(job, budget, journal, () => pause.abort()),
  };
  const { env, claude } = options;
  const engine = createEngine({ dir: checkout.dir, fallbackLibrary: SHIPPED_LIBRARY, hooks, env, claude });
  const request = { id, loop: LOOP, args: { start, settings, checks }, retry: true };
  const onEvent = (event: RunEvent): void => narrate(event, options.say);

  async function untilItEnds(): Promise<Run> {
    pause = new AbortController();
    const signal = AbortSignal.any([options.signal, pause.signal]);
    return engine.run({ ...request, signal, onEvent }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      if (!options.signal.aborted) return untilItEnds();
      throw new Refusal("wrong_state", "Interrupted. Nothing is lost.", "Run the same command to resume.");
    });
  }
  return untilItEnds().finally(() => engine.close());
}

function narrate(event: RunEvent, say: DriveOptions["say"]): void {
  if (event.type === "log") say(event.text);
  if (event.type === "step_started" && event.step.label) say(`${event.step.label}…`);
  const row = event.type === "step_ended" && (event.step.output as { row?: AttemptRow } | null)?.row;
  if (!row) return;
  const value = row.metric_value === null ? "" : ` at ${row.metric_value}`;
  say(`  ${row.status}${value}. ${row.rationale}`);
}
