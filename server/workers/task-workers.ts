/**
 * The validator's workers as one task knows them. In a collection the task's store has a row of its own
 * for each worker, with no token: submissions refer to it, and it holds what was granted for this task alone.
 */
import type { Audit } from "../audit/audit.js";
import type { Clock } from "../support/clock.js";
import type { Db } from "../support/database.js";
import { createExposure, type Exposure } from "./exposure.js";
import { createWorkers, type Worker, type Workers } from "./workers.js";

export interface TaskWorkers extends Pick<Workers, "get" | "grant"> {
  /** Call it before a row of the task's store refers to the worker. */
  enrol(name: string): void;
  exposure: Exposure;
}

interface Dependencies {
  /** The task's. */
  db: Db;
  audit: Audit;
  clock: Clock;
  /** The validator's. */
  workers: Workers;
  exposure: Exposure;
  /** A single project's task and validator have one database. */
  sharesDatabase: boolean;
}

export function createTaskWorkers(dependencies: Dependencies): TaskWorkers {
  const { db, audit, clock, workers, exposure, sharesDatabase } = dependencies;
  if (sharesDatabase) return { get: workers.get, grant: workers.grant, enrol() {}, exposure };
  const selectOwn = db.prepare<[string], Worker>("SELECT * FROM workers WHERE name = ?");

  function enrol(name: string): void {
    db.prepare("INSERT OR IGNORE INTO workers (name, refills_daily, created_at) VALUES (?, 0, ?)").run(
      name,
      workers.get(name).created_at,
    );
  }

  return {
    enrol,
    get(name) {
      const worker = workers.get(name);
      const own = selectOwn.get(name);
      if (!own) return worker;
      const { budget, refills_daily } = own.budget === null ? worker : own;
      return {
        ...worker,
        budget,
        refills_daily,
        granted_budget: worker.granted_budget + own.granted_budget,
        granted_attempts: worker.granted_attempts + own.granted_attempts,
      };
    },
    grant(name, more) {
      enrol(workers.get(name).name);
      createWorkers({ db, audit, clock }).grant(name, more);
    },
    exposure: {
      has: exposure.has,
      record(worker) {
        exposure.record(worker);
        createExposure({ db, clock }).record(worker); // for the day that the task is served alone
      },
    },
  };
}
