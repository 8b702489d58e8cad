/** Watches a run from the terminal, and puts its questions to whoever is there. */
import { createInterface } from "node:readline/promises";
import type { z } from "zod";
import type { OperationNamed } from "../../../server/api/operations.js";
import {
  OwnerAnswer,
  type RunSummary,
  type RunView,
  type Step,
  type Stop,
} from "../../../server/loops/index.js";
import { EXIT } from "../../../server/support/refusal.js";
import { seconds } from "../../../server/support/text.js";
import { type JsonOption, progress, report } from "../output.js";
import type { Owner } from "../owner.js";
import { describeOutcome, describeQuestion } from "./describe.js";
import { withLoops } from "./project.js";

/** Reports each step that takes a while, is held up or has ended, until the run stops. */
async function follow(owner: Owner, id: string, reported = new Set<string>()): Promise<RunView> {
  for (;;) {
    const { driving, ...run } = await owner.call("get_run", { id, wait_seconds: 1 });
    for (const line of run.steps.flatMap(newsOf)) {
      if (!reported.has(line)) progress(line);
      reported.add(line);
    }
    if (!driving) return run;
  }
}

function newsOf({ key, role, status, failure, duration_ms, ended_tick, inherited }: Step): string[] {
  if (inherited) return [];
  if (ended_tick !== null) return [`${key} ${role}: ${status} in ${seconds(duration_ms)}`];
  if (status !== "running") return [];
  return [`${key} ${role}: ${failure?.message ?? status}`];
}

export async function runBranch(owner: Owner, { id, loop, parent }: RunSummary): Promise<RunView> {
  progress(`Branch ${id}: ${parent?.label}`);
  await owner.call("start_run", { id, loop });
  return follow(owner, id);
}

/** At a terminal, a stop is a conversation. Otherwise the run is left waiting for `loop answer`. */
export async function converse(owner: Owner, id: string): Promise<RunView> {
  const reported = new Set<string>();
  for (;;) {
    const run = await follow(owner, id, reported);
    const [stop] = run.stops;
    const answer = stop && process.stdin.isTTY && (await ask(stop));
    if (!answer) return run;
    await owner.call("answer_stop", { id, digest: stop.digest, ...answer });
  }
}

/** Starts or resumes a run in the project at `dir`, and stays with it until it ends or is left waiting. */
export const startAndConverse = (
  request: z.input<OperationNamed<"start_run">["input"]>,
  dir = ".",
): Promise<RunView> =>
  withLoops(async (owner) => {
    const { id, loop } = await owner.call("start_run", request);
    progress(`Run ${id}. If it is interrupted: holdout loop run ${loop} --id ${id}`);
    return converse(owner, id);
  }, dir);

const PROMPT = "approve, revise or cancel? (Enter leaves it waiting) ";

async function ask(stop: Stop): Promise<OwnerAnswer | undefined> {
  progress(`\n${describeQuestion(stop)}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController(); // by Ctrl-D or Ctrl-C
  terminal.once("close", () => closed.abort());
  const question = (text: string): Promise<string> => terminal.question(text, { signal: closed.signal });
  try {
    for (;;) {
      const typed = (await question(PROMPT)).trim().toLowerCase();
      if (!typed) return undefined;
      const decision = OwnerAnswer.shape.decision.options.find((each) => each.startsWith(typed));
      if (decision === "revise") return { decision, notes: await question("What should change? ") };
      if (decision) return { decision, notes: "" };
    }
  } catch (error) {
    if (!closed.signal.aborted) throw error;
    return undefined;
  } finally {
    terminal.close();
  }
}

/** A script says that the answer is no by returning `ok: false`. */
export const okOf = ({ output }: RunView): unknown => (output as { ok?: unknown } | null)?.ok;

export function reportOutcome(options: JsonOption, run: RunView): void {
  report(options, run, describeOutcome);
  if (run.status === "failed" || okOf(run) === false) process.exitCode = EXIT.no;
  if (run.status === "running") process.exitCode = EXIT.failed; // it was interrupted
}
