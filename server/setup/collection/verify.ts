import { existsSync } from "node:fs";
import type { Verification } from "../../benchmark/types.js";
import { openDatabase } from "../../support/database.js";
import { messageOf } from "../../support/refusal.js";
import { type CatalogEntry, createCatalog } from "../../task/catalog.js";
import type { Collection } from "../../task/collection.js";
import { layoutOf } from "../../task/layout.js";
import { notSetUp } from "../../task/project.js";

export interface TaskVerifications<Result = Verification> {
  tasks: (Result & { name: string })[];
  failed: { name: string; reason: string }[];
}

/** The tasks that are served, and any other that has a history to lose. */
export function setUpTasks(collection: Collection): CatalogEntry[] {
  if (!existsSync(collection.databaseFile)) throw notSetUp(collection.dir);
  const db = openDatabase(collection.databaseFile, "holdout");
  try {
    return createCatalog(db, collection.dir)
      .all()
      .filter(({ served, dir }) => served || existsSync(layoutOf(dir).databaseFile));
  } finally {
    db.close();
  }
}

/** One task's failure stops no other. */
export async function verifyEach<Result>(
  entries: CatalogEntry[],
  verify: (entry: CatalogEntry) => Promise<Result>,
): Promise<TaskVerifications<Result>> {
  const result: TaskVerifications<Result> = { tasks: [], failed: [] };
  for (const entry of entries) {
    await verify(entry).then(
      (verification) => result.tasks.push({ name: entry.name, ...verification }),
      (error: unknown) => result.failed.push({ name: entry.name, reason: messageOf(error) }),
    );
  }
  return result;
}
