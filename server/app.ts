/** Where a validator is wired together: what it has once, whether it hosts one task or a collection. */

import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Logger } from "pino";
import { createAccess } from "./api/access.js";
import type { Home, ValidatorParts } from "./api/context.js";
import { createAudit } from "./audit/audit.js";
import { createContest } from "./contest/closing.js";
import { createTaskHost, type TaskHost } from "./host.js";
import { createCores } from "./measure/cores.js";
import { createKeptInstalls } from "./review/kept-installs.js";
import { createScheduler } from "./review/scheduler.js";
import { scratchParent } from "./sandbox/scratch.js";
import { catalogEntryOf } from "./setup/collection/catalog-entry.js";
import type { Clock } from "./support/clock.js";
import { type Lock, openDatabase, requireLock } from "./support/database.js";
import { silentLog } from "./support/log.js";
import { Refusal } from "./support/refusal.js";
import { createCatalog, singleTaskCatalog } from "./task/catalog.js";
import { collectionAround, isCollection, readCollection } from "./task/collection.js";
import { layoutOf } from "./task/layout.js";
import { notSetUp, openProject } from "./task/project.js";
import { completeLimits } from "./task/sheet.js";
import { createExposure } from "./workers/exposure.js";
import { createTaskOrder } from "./workers/task-order.js";
import { createWorkers } from "./workers/workers.js";

export interface ValidatorOptions {
  /** A project's folder, or a collection's. */
  dir: string;
  /** Where secrets and programs are looked up. None of it reaches a sandbox. */
  env: NodeJS.ProcessEnv;
  clock?: Clock;
  log?: Logger;
}

export interface Validator extends ValidatorParts {
  tasks: TaskHost;
  close: () => Promise<void>;
}

function openHome(dir: string): Omit<Home, "audit" | "scratchDir"> {
  const layout = layoutOf(dir);
  if (isCollection(dir)) {
    const collection = readCollection(dir);
    if (!existsSync(layout.databaseFile)) throw notSetUp(layout.dir);
    const sheet = { ...collection.sheet, limits: completeLimits(collection.sheet.limits) };
    const db = openDatabase(layout.databaseFile, "holdout");
    return { ...layout, name: sheet.name ?? basename(layout.dir), db, sheet, collection };
  }
  const around = collectionAround(dir);
  if (around && existsSync(around.databaseFile)) {
    throw new Refusal(
      "wrong_state",
      `${layout.dir} is a task of the collection in ${around.dir}, which holds its workers.`,
      "Name the collection's folder. To serve the task alone, move it out.",
    );
  }
  const project = openProject(dir);
  return { ...layout, name: project.sheet.name, db: project.db, sheet: project.sheet, project };
}

/** Opens a project or a collection for this process alone. Nothing listens or is reviewed until `serve` says so. */
export function openValidator({
  dir,
  env,
  clock = Date.now,
  log = silentLog(),
}: ValidatorOptions): Validator {
  const opened = openHome(dir);
  const { db, sheet, project } = opened;
  let lock: Lock | undefined;
  const release = (): void => {
    db.close();
    lock?.release();
  };
  try {
    lock = requireLock(opened);
    const audit = createAudit({ db, clock });
    const workers = createWorkers({ db, audit, clock });
    const catalog = project ? singleTaskCatalog(catalogEntryOf(project)) : createCatalog(db, opened.dir);
    const parts = {
      home: { ...opened, audit, scratchDir: scratchParent(env) },
      clock,
      log,
      workers,
      catalog,
      access: createAccess({ workers, callsPerMinute: sheet.server.calls_per_minute }),
      exposure: createExposure({ db, clock }),
      order: createTaskOrder({ db, audit, workers, catalog }),
      overall: createContest({ db, audit, clock, closesAt: sheet.closes_at }),
      cores: createCores(() => sheet.limits.parallel),
      keptInstalls: createKeptInstalls(),
      scheduler: createScheduler({ db, audit, log, concurrency: sheet.review.concurrency }),
    };
    const tasks = createTaskHost(parts, env);
    return { ...parts, tasks, close: () => tasks.close().then(release) };
  } catch (error) {
    release();
    throw error;
  }
}
