/** The one place where a validator's parts are wired together. */
import type { Logger } from "pino";
import type { Access } from "./api/access.js";
import type { Audit } from "./audit/audit.js";
import type { Benchmark } from "./benchmark/types.js";
import type { Measurer } from "./measure/measurer.js";
import type { Results } from "./measure/results/results.js";
import type { Project } from "./project/project.js";
import type { Reviewer } from "./review/reviewer.js";
import type { Sandbox } from "./sandbox/types.js";
import type { Queue } from "./submissions/queue.js";
import type { Reservations } from "./submissions/reservations.js";
import type { Submissions } from "./submissions/submissions.js";
import type { Uploads } from "./submissions/uploads.js";
import type { Zips } from "./submissions/zips.js";
import type { Clock } from "./support/clock.js";
import type { Budgets } from "./workers/budgets.js";
import type { Workers } from "./workers/workers.js";

export interface AppOptions {
  dir: string;
  /** Where secrets and programs are looked up. None of it reaches a sandbox. */
  env: NodeJS.ProcessEnv;
  clock?: Clock;
  log?: Logger;
}

export interface App {
  project: Project;
  clock: Clock;
  log: Logger;
  audit: Audit;
  access: Access;
  workers: Workers;
  budgets: Budgets;
  sandbox: Sandbox;
  measurer: Measurer;
  results: Results;
  benchmark: Benchmark;
  submissions: Submissions;
  reservations: Reservations;
  uploads: Uploads;
  zips: Zips;
  reviewer: Reviewer;
  queue: Queue;
  close(): Promise<void>;
}
