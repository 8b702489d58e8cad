/**
 * Which tasks a validator hosts, and the little that it must know of them without opening any. `init`
 * writes a collection's catalog, also while it is served. A single project's has the one task.
 */
import { relative, resolve } from "node:path";
import type { Db } from "../support/database.js";

export interface CatalogEntry {
  name: string;
  dir: string;
  /** False for a task that was skipped or removed. */
  served: boolean;
  after: string[];
  hiddenPaths: string[];
}

export interface Catalog {
  /** The tasks that are served, in the order in which they were added. */
  list(): readonly CatalogEntry[];
  /** `all` and `find` include the tasks that are not served. */
  all(): CatalogEntry[];
  find(name: string): CatalogEntry | undefined;
  /** Every task that comes before this one, directly or through others. */
  earlier(name: string): ReadonlySet<string>;
  /** What no sandbox may see. It is the same array until the catalog changes. */
  hiddenPaths: () => readonly string[];
  record(entry: CatalogEntry): void;
  setNeedsResume(name: string, needed: boolean): void;
  /** The tasks that may hold unfinished work. */
  needingResume(): string[];
}

interface Row {
  name: string;
  folder: string;
  served: 0 | 1;
  after: string;
  hidden: string;
}

function indexOf(entries: CatalogEntry[], dir: string) {
  return {
    byName: new Map(entries.map((entry) => [entry.name, entry])),
    served: entries.filter(({ served }) => served),
    hiddenPaths: [...new Set([dir, ...entries.flatMap((entry) => [entry.dir, ...entry.hiddenPaths])])],
    earlier: new Map<string, Set<string>>(),
  };
}

export function createCatalog(db: Db, dir: string): Catalog {
  const selectAll = db.prepare<[], Row>("SELECT * FROM tasks ORDER BY seq");
  /** Changes when another process writes. */
  const selectVersion = db.prepare<[], number>("PRAGMA data_version").pluck();
  const upsert = db.prepare<[Row]>(
    `INSERT INTO tasks (name, folder, served, after, hidden) VALUES (@name, @folder, @served, @after, @hidden)
     ON CONFLICT DO UPDATE SET folder = @folder, served = @served, after = @after, hidden = @hidden
     WHERE (folder, served, after, hidden) != (@folder, @served, @after, @hidden)`,
  );
  const setNeeded = db.prepare(
    "UPDATE tasks SET needs_resume = @needed WHERE name = @name AND needs_resume != @needed",
  );
  let loaded: { version: number; index: ReturnType<typeof indexOf> } | undefined;

  const fromRow = ({ name, folder, served, after, hidden }: Row): CatalogEntry => ({
    name,
    dir: resolve(dir, folder),
    served: served === 1,
    after: JSON.parse(after) as string[],
    hiddenPaths: (JSON.parse(hidden) as string[]).map((path) => resolve(dir, path)),
  });

  function index(): ReturnType<typeof indexOf> {
    const version = selectVersion.get() as number;
    if (loaded?.version !== version) loaded = { version, index: indexOf(selectAll.all().map(fromRow), dir) };
    return loaded.index;
  }

  return {
    list: () => index().served,
    all: () => [...index().byName.values()],
    find: (name) => index().byName.get(name),
    earlier(name) {
      const { byName, earlier } = index();
      if (!earlier.has(name)) {
        const found = new Set(byName.get(name)?.after);
        for (const next of found) for (const before of byName.get(next)?.after ?? []) found.add(before);
        earlier.set(name, found);
      }
      return earlier.get(name) as Set<string>;
    },
    hiddenPaths: () => index().hiddenPaths,
    record(entry) {
      const { changes } = upsert.run({
        name: entry.name,
        folder: relative(dir, entry.dir),
        served: entry.served ? 1 : 0,
        after: JSON.stringify(entry.after),
        hidden: JSON.stringify(entry.hiddenPaths.map((path) => relative(dir, path))),
      });
      if (changes) loaded = undefined;
    },
    setNeedsResume: (name, needed) => void setNeeded.run({ name, needed: Number(needed) }),
    needingResume: () =>
      db
        .prepare<[], string>("SELECT name FROM tasks WHERE needs_resume AND served ORDER BY seq")
        .pluck()
        .all(),
  };
}

/** A project that is served alone. Its one task is always open, so nothing is stored. */
export function singleTaskCatalog(first: CatalogEntry): Catalog {
  let entry = first;
  return {
    list: () => [entry],
    all: () => [entry],
    find: (name) => (name === entry.name ? entry : undefined),
    earlier: () => new Set(),
    hiddenPaths: () => entry.hiddenPaths,
    record: (revised) => void (entry = revised),
    setNeedsResume() {},
    needingResume: () => [],
  };
}
