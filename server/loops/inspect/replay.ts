/**
 * Runs a script against a recorded run, strictly. Nothing here can perform a role or write: every
 * answer comes from the record, and the first call that the record lacks ends the replay.
 */
import { isAbsolute } from "node:path";
import { z } from "zod";
import { canonicalJson, sha256 } from "../../support/digest.js";
import { builtInRole } from "../built-in-roles.js";
import { isSameCall, type RunOutcome, schedule } from "../engine/schedule.js";
import { type Call, startScript } from "../engine/script/script.js";
import { type Library, libraryFromSnapshot, pathOf } from "../library.js";
import { fileDigest } from "../performers/program.js";
import type { Run, Step } from "../records.js";
import type { Recording } from "./recording.js";

const Divergence = z.object({
  kind: z.enum(["source_changed", "missing_call", "changed_call", "extra_call"]),
  step: z.string().nullable(),
  detail: z.string(),
  expected: z.unknown(),
  got: z.unknown(),
});
type Divergence = z.infer<typeof Divergence>;

export const Replay = z.object({
  status: z.enum(["match", "diverged"]),
  run_id: z.string(),
  source: z.enum(["project", "snapshot"]).describe("Whose files were run: the project's, or the run's own."),
  calls_expected: z.int(),
  calls_replayed: z.int(),
  live_cost_usd: z.literal(0),
  outcome: z.string().nullable().describe("How the script ended this time, if it got that far."),
  output: z.unknown(),
  divergence: Divergence.nullable(),
});
export type Replay = z.infer<typeof Replay>;

export interface ReplayOptions {
  /** The present files. Where they lack the loop, the run's own snapshot is used. */
  library?: Library;
  /** The project's folder, which holds the present programs of `command` roles. */
  dir?: string;
  /** Runs changed files against the record, instead of stopping at the change. */
  allowSourceChange?: boolean;
}

class Diverged extends Error {
  readonly divergence: Divergence;

  constructor(divergence: Divergence) {
    super(divergence.detail);
    this.divergence = divergence;
  }
}

export async function replay(recording: Recording, options: ReplayOptions = {}): Promise<Replay> {
  const { run, steps } = recording;
  const recorded = libraryFromSnapshot(recording.library);
  const isHere = (["loop", "script"] as const).some((kind) =>
    options.library?.names(kind).includes(run.loop),
  );
  const library = (isHere && options.library) || recorded;
  const unasked = new Map(steps.map((step) => [step.key, step]));

  function stepFor(call: Call): Step {
    const step = unasked.get(call.key);
    if (!step || !isSameCall(step, call)) throw new Diverged(strayCall(call, step));
    unasked.delete(call.key);
    return step.ended_tick === null ? { ...step, status: "waiting" } : step;
  }

  let outcome: RunOutcome | undefined;
  let divergence = options.allowSourceChange ? undefined : changedSource(recording, recorded, library);
  if (isHere && options.dir && !options.allowSourceChange)
    divergence ??= await changedProgram(steps, options.dir);
  if (!divergence) {
    const script = await startScript({ ...run, library });
    try {
      outcome = await schedule(script, stepFor);
      divergence = missingCall([...unasked.values()]) ?? changedOutcome(run, outcome);
    } catch (error) {
      if (!(error instanceof Diverged)) throw error;
      divergence = error.divergence;
    } finally {
      script.dispose();
    }
  }
  return {
    status: divergence ? "diverged" : "match",
    run_id: run.id,
    source: isHere ? "project" : "snapshot",
    calls_expected: steps.length,
    calls_replayed: steps.length - unasked.size,
    live_cost_usd: 0,
    outcome: outcome?.status ?? null,
    output: outcome?.output ?? null,
    divergence: divergence ?? null,
  };
}

/** A changed role counts too, because the recorded answers came from its old text. */
function changedSource(
  { run, steps }: Recording,
  recorded: Library,
  present: Library,
): Divergence | undefined {
  const loops = [run.loop, ...steps.map((step) => step.loop)];
  const used = [
    ...loops.flatMap((loop) => [pathOf("script", loop), pathOf("loop", loop)]),
    ...steps
      .filter(({ role, attempts }) => attempts > 0 || !builtInRole(role))
      .map((step) => pathOf("role", step.role)),
  ];
  const path = used.find((each) => recorded.files[each] !== present.files[each]);
  if (!path) return undefined;
  const [expected, got] = [recorded, present].map(({ files }) => (files[path] ? sha256(files[path]) : null));
  return {
    kind: "source_changed",
    step: null,
    detail: `.claude/${path} has changed since the run.`,
    expected,
    got,
  };
}

async function changedProgram(steps: Step[], dir: string): Promise<Divergence | undefined> {
  const present = new Map<string, string | null>();
  for (const { key, role, program = {} } of steps.filter((step) => !step.inherited)) {
    for (const [path, expected] of Object.entries(program)) {
      const got = present.get(path) ?? (await fileDigest(dir, path));
      present.set(path, got);
      // A script outside the project need not exist on the machine that replays.
      if (got === expected || (got === null && isAbsolute(path))) continue;
      const detail = `${path}, which the command of ${role} uses, has changed since the run.`;
      return { kind: "source_changed", step: key, detail, expected, got };
    }
  }
  return undefined;
}

const shown = (call?: Call | Step): unknown => (call ? { role: call.role, input: call.input } : null);

const strayCall = (call: Call, step: Step | undefined): Divergence => ({
  kind: step ? "changed_call" : "extra_call",
  step: call.key,
  detail: `The script calls ${call.role}, ${step ? "but not as the run did" : "where the run made no call"}.`,
  expected: shown(step),
  got: shown(call),
});

function missingCall(unasked: Step[]): Divergence | undefined {
  const step = unasked.find((each) => !each.inherited); // a branch need not use all that it was left
  if (!step) return undefined;
  const detail = `The run called ${step.role}, and the script no longer does.`;
  return { kind: "missing_call", step: step.key, detail, expected: shown(step), got: null };
}

/** The script's ending is its last call. */
function changedOutcome(run: Run, outcome: RunOutcome): Divergence | undefined {
  const [expected, got] = [run, outcome].map(({ status, output, failure }) => ({
    status,
    output,
    failure: failure?.kind,
  }));
  const endedFromOutside = run.failure && !run.failure.step && run.failure.kind !== "script_error";
  if (endedFromOutside ? outcome.status === "waiting" : canonicalJson(expected) === canonicalJson(got))
    return undefined;
  return { kind: "changed_call", step: null, detail: "The script ends differently.", expected, got };
}
