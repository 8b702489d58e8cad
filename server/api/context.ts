/** What the validator's operations and pages can ask for. `app.ts` makes all of it. */
import type { Logger } from "pino";
import type { z } from "zod";
import type { Audit } from "../audit/audit.js";
import type { Assets } from "../benchmark/assets/assets.js";
import type { Benchmark } from "../benchmark/types.js";
import type { Engine } from "../loops/index.js";
import type { Cores } from "../measure/cores.js";
import type { PublicRunners } from "../measure/queue/public-runners.js";
import type { QueuePool } from "../measure/queue/queue-pool.js";
import type { Results } from "../measure/results/results.js";
import type { Operation } from "../protocol/operation.js";
import type { Queue } from "../review/queue.js";
import type { Reviewer } from "../review/reviewer.js";
import type { Sandbox } from "../sandbox/types.js";
import type { Reservations } from "../submissions/reservations.js";
import type { Sealing } from "../submissions/sealing.js";
import type { Submissions } from "../submissions/submissions.js";
import type { Uploads } from "../submissions/uploads.js";
import type { Zips } from "../submissions/zips.js";
import type { Clock } from "../support/clock.js";
import type { Project } from "../task/project.js";
import type { Budgets } from "../workers/budgets.js";
import type { Exposure } from "../workers/exposure.js";
import type { Caller, Workers } from "../workers/workers.js";
import type { Access } from "./access.js";

/** What a validator has once, whichever task a call is about. */
export interface ValidatorParts {
  clock: Clock;
  log: Logger;
  workers: Workers;
  exposure: Exposure;
  access: Access;
  cores: Cores;
}

/** What each task has of its own. */
export interface TaskParts {
  project: Project;
  audit: Audit;
  budgets: Budgets;
  sandbox: Sandbox;
  results: Results;
  benchmark: Benchmark;
  assets: Assets;
  submissions: Submissions;
  sealing: Sealing;
  publicRunners: PublicRunners | undefined;
  reservations: Reservations;
  uploads: Uploads;
  zips: Zips;
  engine: Engine;
  reviewer: Reviewer;
  queue: Queue;
  /** Absent unless the sheet names a queue. */
  remote?: Pick<QueuePool, "runners">;
}

export type App = ValidatorParts & TaskParts;

/** An operation's context: the parts that it names, and who is calling. */
export type Needing<Part extends keyof App> = Pick<App, Part> & {
  caller: Caller;
  /** The address at which this caller reaches the service, with no slash at its end. */
  baseUrl: string;
};

export type Context = Needing<keyof App>;

/** Declares an operation of the validator. Its `run` can use only the parts that `needs` names. */
export const operation = <
  const Part extends keyof App,
  Input extends z.ZodObject,
  Output extends z.ZodType,
  const Name extends string,
>(
  declared: Operation<Needing<NoInfer<Part>>, Input, Output, Name> & { needs: readonly Part[] },
): Operation<Context, Input, Output, Name> & { needs: readonly (keyof App)[] } => declared;
