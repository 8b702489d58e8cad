/**
 * Runs loops. A script only schedules, in QuickJS; every call that it makes is performed here, by a
 * built-in role or a process, and is on disk before the script gets its answer. So after a crash the
 * script is simply run again from its top, and finished steps are served from the journal.
 *
 * A call goes one way: script → schedule → driver → step → its performer → ledger → journal.
 */

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import type { Clock } from "../../support/clock.js";
import { tryLock } from "../../support/database.js";
import { silentLog } from "../../support/log.js";
import { Refusal } from "../../support/refusal.js";
import { stateDirOf } from "../../task/layout.js";
import type { EngineHooks } from "../hooks.js";
import { type Journal, openJournal } from "../journal.js";
import { type Library, libraryDirOf, readLibrary } from "../library.js";
import { performWithCommand } from "../performers/command.js";
import type { Performer } from "../performers/performer.js";
import { isFinal, type OwnerAnswer, parseRunId, type Run, type SideName, type Stop } from "../records.js";
import { drive } from "./driver.js";
import { newRunId, type RunRequest, reopenRun, saveNewRun } from "./start.js";
import type { EngineParts } from "./step.js";
import { answerStop, openStops } from "./stops.js";

export interface EngineOptions {
  /** The project's folder, which holds `.holdout/` and `.claude/`. */
  dir: string;
  /** A library folder whose files are used where the project has none of its own. */
  fallbackLibrary?: string;
  hooks: EngineHooks;
  /** Claude Code is handed only the variables of this that it needs. */
  env: NodeJS.ProcessEnv;
  /** The command that starts Claude Code. */
  claude?: readonly string[];
  clock?: Clock;
  log?: Logger;
}

export interface Engine {
  side: SideName;
  journal: Journal;
  clock: Clock;
  log: Logger;
  /** The project's loops and roles as they are now. */
  library(): Library;
  /**
   * Resolves once the run is `done`, `failed` or `waiting`. Rejects, leaving it to be resumed, when
   * `signal` aborts, a hook postpones an error, or the journal cannot be written. Refuses an
   * unknown loop, wrong parameters, and a run that is being driven already.
   */
  run(request: RunRequest): Promise<Run>;
  /** While this engine drives the run: a promise that it has stopped. */
  driving(id: string): Promise<unknown> | undefined;
  /** Records the owner's answer to the stop with this digest. */
  answer(id: string, digest: string, answer: OwnerAnswer): Stop;
  /** Interrupts the runs in flight, and waits for them. */
  close(): Promise<void>;
}

export function createEngine(options: EngineOptions): Engine {
  const {
    dir,
    fallbackLibrary,
    hooks,
    env,
    claude = ["claude"],
    clock = Date.now,
    log = silentLog(),
  } = options;
  const stateDir = stateDirOf(dir);
  const journal = openJournal(stateDir);
  const library = (): Library =>
    readLibrary(...(fallbackLibrary ? [fallbackLibrary] : []), libraryDirOf(dir));
  const tracing = createTracing(journal, env, log);
  const driven = new Map<string, { stopping: AbortController; ended: Promise<unknown> }>();
  mkdirSync(join(stateDir, "locks"), { recursive: true });

  let performer: Promise<Performer> | undefined;
  const parts: EngineParts = {
    journal,
    hooks,
    clock,
    log,
    async perform(assignment) {
      if (assignment.role.command) return performWithCommand(assignment, env, dir);
      performer ??= import("../performers/claude/performer.js").then((module) =>
        module.createClaude({ claude, env, clock }, log),
      );
      return (await performer).perform(assignment);
    },
  };

  function open(request: RunRequest & { id: string }): Run {
    // Another project's record must never be served as ours.
    if (journal.find(request.id)?.origin === "imported") journal.renameRun(request.id, newRunId(request.id));
    const run = journal.find(request.id);
    if (!run) return saveNewRun(journal, library(), hooks.name, request, clock());
    if (run.loop !== request.loop) {
      throw new Refusal("already_exists", `Run ${run.id} is a run of ${run.loop}.`, "Choose another id.");
    }
    const isRetry = run.status === "failed" && request.retry;
    return isFinal(run) && !isRetry ? run : reopenRun(journal, run);
  }

  async function driveAlone(request: RunRequest & { id: string }, signal: AbortSignal): Promise<Run> {
    const lockFile = join(stateDir, "locks", `${request.id}.lock`);
    const lock = tryLock(lockFile);
    if (!lock) throw new Refusal("busy", `Run ${request.id} is being driven already.`, "Wait for it to end.");
    try {
      for (;;) {
        const opened = journal.withoutSync(() => open(request));
        if (isFinal(opened)) return opened;
        const run = await drive(parts, opened, signal, request.onEvent);
        if (isFinal(run)) tracing.send(run);
        // A waiting run with no open question goes round again: the owner answered while other steps were running.
        if (isFinal(run) || openStops(journal, run).length > 0) return run;
      }
    } finally {
      // Deleting a lock file is safe only once the run has ended: whoever locks a new one then has nothing to do.
      const left = journal.find(request.id);
      if (!left || isFinal(left)) rmSync(lockFile, { force: true });
      lock.release();
    }
  }

  async function run(request: RunRequest): Promise<Run> {
    const id = parseRunId(request.id ?? newRunId(request.loop));
    const { signal } = request;
    signal?.throwIfAborted();
    const stopping = new AbortController();
    const stop = (): void => stopping.abort(signal?.reason);
    const ended = driveAlone({ ...request, id }, stopping.signal);
    if (driven.has(id)) return ended; // the lock is held, so this rejects
    signal?.addEventListener("abort", stop);
    driven.set(id, { stopping, ended });
    try {
      return await ended;
    } finally {
      signal?.removeEventListener("abort", stop);
      driven.delete(id);
    }
  }

  return {
    side: hooks.name,
    journal,
    clock,
    log,
    library,
    run,
    driving: (id) => driven.get(id)?.ended.catch(() => {}),
    answer(id, digest, answer) {
      const answered = journal.get(id);
      const stop = answerStop(journal, answered, digest, answer);
      if (answered.subject && answered.origin === "live") hooks.onAnswer?.(answered);
      return stop;
    },
    async close() {
      for (const { stopping } of driven.values()) stopping.abort();
      await Promise.allSettled([...driven.values()].map(({ ended }) => ended));
      await (await performer)?.close();
      await tracing.close();
      journal.close();
    },
  };
}

/** Sends finished runs to an OpenTelemetry collector, if `env` names one. Only then is the SDK loaded. */
function createTracing(journal: Journal, env: NodeJS.ProcessEnv, log: Logger) {
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/$/, "");
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || (base && `${base}/v1/traces`);
  if (!url) return { send() {}, async close() {} };

  // A collector that is down, or wrongly named, costs spans and never a run.
  const warn = (error: unknown): void => log.warn({ err: error }, "spans were not sent");
  const sender = import("./spans.js").then((module) => module.createSpanSender(url, env)).catch(warn);
  return {
    send(run: Run) {
      // Steps of unknown roles are left out: a script could put a hidden test in such a name.
      const library = journal.library(run);
      const steps = journal
        .steps(run.id)
        .filter(({ role, inherited }) => library.hasRole(role) && !inherited);
      sender.then((spans) => spans?.send(run, steps)).catch(warn);
    },
    close: () => sender.then((spans) => spans?.close()).catch(warn),
  };
}
