/** Standings across a collection. Each task's database is read by itself, so no task has to be opened. */
import { setImmediate } from "node:timers/promises";
import { openDatabase } from "../support/database.js";
import { messageOf } from "../support/refusal.js";
import type { CatalogEntry } from "../task/catalog.js";
import { layoutOf } from "../task/layout.js";
import { storedTerms } from "../task/terms.js";
import { pairedShares, withGaps } from "./intervals.js";
import type { OverallStanding, TaskResults } from "./schemas.js";
import { type Competitors, ranked, taskStandings } from "./standings.js";

export interface TaskReport extends TaskResults {
  unmeasured: number;
  /** Whether it has private tests, and its standings do not rest on them yet. */
  awaitsFinal: boolean;
}

function readTask({ name, dir }: CatalogEntry, competitors: Competitors): TaskReport {
  let db: ReturnType<typeof openDatabase> | undefined;
  try {
    db = openDatabase(layoutOf(dir).databaseFile, "holdout", { fileMustExist: true });
    const terms = storedTerms(db);
    const isClosed =
      competitors.isClosed || db.prepare("SELECT closed_at FROM contest").pluck().get() !== null;
    const { standings, unmeasured, isFinal } = taskStandings(db, terms, { ...competitors, isClosed });
    const awaitsFinal = isClosed && Boolean(terms.private_tests) && !isFinal;
    return { name, results: standings, unmeasured: unmeasured.length, awaitsFinal };
  } catch (error) {
    return { name, results: [], unmeasured: 0, awaitsFinal: false, error: messageOf(error) };
  } finally {
    db?.close();
  }
}

export async function readTasks(
  entries: readonly CatalogEntry[],
  competitors: Competitors,
): Promise<TaskReport[]> {
  const reports: TaskReport[] = [];
  for (const entry of entries) {
    reports.push(readTask(entry, competitors));
    await setImmediate();
  }
  return reports;
}

/** A task in which a worker has no valid result counts as not solved. */
export function overallStandings(
  tasks: readonly TaskResults[],
  against?: string,
): Promise<OverallStanding[]> {
  const workers = new Map<string, { row: Omit<OverallStanding, "rank">; solved: Uint8Array }>();
  tasks.forEach(({ results }, at) => {
    for (const { worker, solved } of results) {
      const tally = workers.get(worker) ?? {
        row: { worker, tasks_solved: 0, tasks_tested: 0 },
        solved: new Uint8Array(tasks.length),
      };
      workers.set(worker, tally);
      tally.row.tasks_tested++;
      tally.row.tasks_solved += tally.solved[at] = Number(solved);
    }
  });
  const rows = ranked(
    [...workers.values()].map(({ row }) => row),
    (a, b) => b.tasks_solved - a.tasks_solved,
  );
  return withGaps(rows, against, async ({ worker }) => workers.get(worker)?.solved, pairedShares);
}
