/** Wires what reads and changes a task's database. It starts no process and reads no test, so it is quick. */

import type { TaskStore, ValidatorParts } from "./api/context.js";
import { type Audit, createAudit } from "./audit/audit.js";
import { createContest } from "./contest/closing.js";
import { createEntries } from "./contest/entries.js";
import { competitorsOf, type TaskStandings, taskStandings } from "./contest/standings.js";
import { createResults } from "./measure/results/results.js";
import { createReservations } from "./submissions/reservations.js";
import { createSealing } from "./submissions/sealing.js";
import { createSubmissions } from "./submissions/submissions.js";
import { createZips } from "./submissions/zips.js";
import { taskNameOf } from "./task/collection.js";
import type { Project } from "./task/project.js";
import { createBudgets } from "./workers/budgets.js";
import { taskClosed } from "./workers/task-order.js";
import { createTaskWorkers } from "./workers/task-workers.js";

export function openTaskStore(
  project: Project,
  { clock, workers, exposure, order, overall, home }: Omit<ValidatorParts, "tasks">,
  hasPublicRunner: () => boolean,
): TaskStore {
  const { db, sheet } = project;
  const taskName = taskNameOf(project.dir);
  const sharesDatabase = db === home.db;
  const audit: Audit = sharesDatabase ? home.audit : createAudit({ db, clock });
  const taskWorkers = createTaskWorkers({ db, audit, clock, workers, exposure, sharesDatabase });
  const isClosedTo = (worker: string): boolean => !sharesDatabase && order.isClosed(worker, taskName);

  const contest = sharesDatabase
    ? overall
    : createContest({ db, audit, clock, closesAt: sheet.closes_at, around: overall });

  function admit(worker: string): void {
    contest.requireOpen();
    if (isClosedTo(worker)) throw taskClosed(taskName);
    taskWorkers.enrol(worker);
  }

  const budgets = createBudgets({
    db,
    clock,
    workers: taskWorkers,
    allowance: sheet,
    isClosedTo: (worker) => contest.closedAt() !== null || isClosedTo(worker),
  });
  const submissions = createSubmissions({ db, audit, clock, layout: project });
  const sealing = createSealing({ db, exposure: taskWorkers.exposure, sheet, hasPublicRunner });
  const { limits } = sheet;
  const reservations = createReservations({ db, audit, clock, submissions, budgets, sealing, admit, limits });
  const zips = createZips({ db, audit, clock, layout: project, submissions });
  const results = createResults({ db });

  /** Every `query` may ask, and whatever changes them is an audit event. */
  let known: { asOf: string; standings: TaskStandings } | undefined;
  function standings(): TaskStandings {
    const asOf = `${audit.end()} ${home.audit.end()} ${contest.closedAt()}`;
    if (known?.asOf !== asOf)
      known = { asOf, standings: taskStandings(db, project.terms, competitorsOf(workers, contest)) };
    return known.standings;
  }

  return {
    taskName,
    project,
    audit,
    taskWorkers,
    budgets,
    submissions,
    sealing,
    reservations,
    zips,
    results,
    contest,
    entries: createEntries({ db, audit, submissions, contest }),
    standings,
  };
}
