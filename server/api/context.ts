/** What the validator's operations and pages can ask for. `app.ts` and `host.ts` make all of it. */
import type { Logger } from "pino";
import type { z } from "zod";
import type { Audit } from "../audit/audit.js";
import type { Assets } from "../benchmark/assets/assets.js";
import type { Benchmark } from "../benchmark/types.js";
import type { Contest } from "../contest/closing.js";
import type { Entries } from "../contest/entries.js";
import type { Finals } from "../contest/finals.js";
import type { TaskStandings } from "../contest/standings.js";
import type { Engine } from "../loops/index.js";
import type { Cores } from "../measure/cores.js";
import type { Measurer } from "../measure/measurer.js";
import type { LiveRunner } from "../measure/remote/live-runners.js";
import type { Results } from "../measure/results/results.js";
import type { Operation } from "../protocol/operation.js";
import type { KeptInstalls } from "../review/kept-installs.js";
import type { ReviewQueue } from "../review/queue.js";
import type { Reviewer } from "../review/reviewer.js";
import type { Scheduler } from "../review/scheduler.js";
import type { Sandbox } from "../sandbox/types.js";
import type { AmendRequest } from "../setup/amend.js";
import type { Amendment } from "../setup/amend-schemas.js";
import type { Reservations } from "../submissions/reservations.js";
import type { Sealing } from "../submissions/sealing.js";
import type { Submissions } from "../submissions/submissions.js";
import type { Uploads } from "../submissions/uploads.js";
import type { Zips } from "../submissions/zips.js";
import type { Clock } from "../support/clock.js";
import type { Db } from "../support/database.js";
import type { Lease } from "../support/leases.js";
import type { Catalog } from "../task/catalog.js";
import type { Collection } from "../task/collection.js";
import type { Layout } from "../task/layout.js";
import type { Project } from "../task/project.js";
import type { Sheet } from "../task/sheet.js";
import type { Budgets } from "../workers/budgets.js";
import type { Exposure } from "../workers/exposure.js";
import type { TaskOrder } from "../workers/task-order.js";
import type { TaskWorkers } from "../workers/task-workers.js";
import type { Caller, Workers } from "../workers/workers.js";
import type { Access } from "./access.js";

/** The folder that a validator serves: a single project's, or a collection's. */
export interface Home extends Layout {
  name: string;
  db: Db;
  audit: Audit;
  /** Where sandboxes keep their files. */
  scratchDir: string;
  /** The settings that hold for every task. */
  sheet: Pick<
    Sheet,
    "server" | "queue" | "webhooks" | "review" | "limits" | "runtime" | "services" | "closes_at"
  >;
  /** It has one of these two. */
  project?: Project;
  collection?: Collection;
}

/** Opens tasks by name, and asks nothing about who is calling: `task-calls.ts` does. */
export interface Tasks {
  /** The quick way to a task's submissions and results. */
  withStore<Result>(name: string, use: (store: TaskStore) => Result | Promise<Result>): Promise<Result>;
  acquireStore(name: string): Promise<Lease<TaskStore>>;
  /** Grows with every change to the task, and is known without opening it again. */
  lastEvent(name: string): number | undefined;
  /** An open task can be read. A ready one has passed its checks, and reviews what is queued. */
  acquire(name: string, depth: "open" | "ready"): Promise<Lease<TaskParts>>;
  /** The connected runners, if the sheet names a queue. */
  runners(): { hidden: LiveRunner[]; public: LiveRunner[]; trusted?: LiveRunner[] } | undefined;
}

/** What a validator has once, whichever task a call is about. */
export interface ValidatorParts {
  home: Home;
  clock: Clock;
  log: Logger;
  workers: Workers;
  exposure: Exposure;
  access: Access;
  cores: Cores;
  keptInstalls: KeptInstalls;
  scheduler: Scheduler;
  catalog: Catalog;
  order: TaskOrder;
  /** The contest of all its tasks together. */
  overall: Contest;
  tasks: Tasks;
}

/** What needs only a task's database. */
export interface TaskStore {
  taskName: string;
  project: Project;
  audit: Audit;
  taskWorkers: TaskWorkers;
  budgets: Budgets;
  results: Results;
  submissions: Submissions;
  sealing: Sealing;
  reservations: Reservations;
  zips: Zips;
  contest: Contest;
  entries: Entries;
  standings: () => TaskStandings;
}

/** What each task has of its own. */
export interface TaskParts extends TaskStore {
  sandbox: Sandbox;
  benchmark: Benchmark;
  assets: Assets;
  uploads: Uploads;
  engine: Engine;
  reviewer: Reviewer;
  queue: ReviewQueue;
  measurer: Measurer;
  finals: Finals;
  amend: (request: AmendRequest) => Promise<Amendment>;
}

export type App = ValidatorParts & TaskParts;

/** An operation's context: the parts that it names, and who is calling. */
export type Needing<Part extends keyof App> = Pick<App, Part> & {
  caller: Caller;
  /** The address at which this caller reaches the service, with no slash at its end. */
  baseUrl: string;
  /** Set if the worker has not entered the task, so that it must be shown nothing of it. */
  isOutside?: boolean;
};

export type Context = Needing<keyof App>;

export type ValidatorContext = Needing<keyof ValidatorParts>;

type Answer<Output extends z.ZodType> = z.input<Output> | undefined;

export interface ValidatorOperation<
  Part = keyof App,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodType = z.ZodType,
> {
  /** If any of these is a task's, the operation also takes `task`. */
  needs: readonly Part[];
  /** In a collection this runs first. If it gives an answer, no task is opened and `run` is left out. */
  inCollection?(
    context: ValidatorContext,
    input: z.output<Input> & { task?: string },
  ): Answer<Output> | Promise<Answer<Output>>;
  /** Whether this call can be made to a repository task without entering it, as for a patch that was made elsewhere. */
  fromOutside?(input: z.output<Input>): boolean;
}

/** Declares an operation of the validator. Its `run` can use only the parts that `needs` names. */
export const operation = <
  const Part extends keyof App,
  Input extends z.ZodObject,
  Output extends z.ZodType,
  const Name extends string,
>(
  declared: Operation<Needing<NoInfer<Part>>, Input, Output, Name> &
    ValidatorOperation<Part, NoInfer<Input>, NoInfer<Output>>,
): Operation<Context, Input, Output, Name> & ValidatorOperation<keyof App, Input, Output> => declared;
