/**
 * `init` for a collection: sets up each task that is new, takes in each project that has joined, and records
 * them in the catalog one by one. So it can be stopped and run again, also while the collection is served.
 */
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { createAudit } from "../../audit/audit.js";
import { hasOpenReviews } from "../../submissions/records.js";
import { openDatabase, requireLock, withLock } from "../../support/database.js";
import { isWithin, makePrivateFolder } from "../../support/paths.js";
import { messageOf, Refusal } from "../../support/refusal.js";
import { type Catalog, type CatalogEntry, createCatalog } from "../../task/catalog.js";
import {
  type Collection,
  readCollection,
  showsMoreOutput,
  taskFolders,
  taskNameOf,
} from "../../task/collection.js";
import { layoutOf } from "../../task/layout.js";
import { hiddenOriginals } from "../../task/originals.js";
import { openProject } from "../../task/project.js";
import { readSheet } from "../../task/sheet-file.js";
import { createWorkers } from "../../workers/workers.js";
import { FIRST_WORKER, type InitOptions, initProject } from "../init.js";
import { withSharedInstalls } from "../repository/installs.js";
import { catalogEntryOf } from "./catalog-entry.js";
import { orderNewTasks } from "./commit-order.js";
import { writtenIn } from "./inherit.js";
import { joinWorkers } from "./join.js";

export interface UninitializedTask {
  name: string;
  reason: string;
}

export interface InitializedCollection {
  /** Both are null after the first time. */
  owner_token: string | null;
  worker_token: string | null;
  /** Every task that is served from now on. */
  tasks: string[];
  /** Those of them that are new. */
  added: string[];
  skipped: UninitializedTask[];
  warnings: string[];
}

type Options = Omit<InitOptions, "fields" | "onNote">;

export async function initCollection(dir: string, options: Options = {}): Promise<InitializedCollection> {
  const collection = readCollection(dir);
  if (existsSync(collection.benchmarkDir)) {
    throw new Refusal(
      "already_exists",
      `${collection.dir} was set up as a single project.`,
      "Put its sheet back, and move the whole folder into a new collection's tasks/.",
    );
  }
  makePrivateFolder(collection.stateDir);
  return withLock(
    join(collection.stateDir, "init.lock"),
    `Another init is at work in ${collection.dir}.`,
    () =>
      withSharedInstalls(join(collection.stateDir, "installs"), (install) =>
        setUp(collection, { ...options, install }),
      ),
  );
}

async function setUp(collection: Collection, options: Options): Promise<InitializedCollection> {
  const { env, clock = Date.now, install, onProgress } = options;
  const db = openDatabase(collection.databaseFile, "holdout");
  try {
    const audit = createAudit({ db, clock });
    const workers = createWorkers({ db, audit, clock });
    const catalog = createCatalog(db, collection.dir);
    const [added, skipped, warnings]: [string[], UninitializedTask[], string[]] = [[], [], []];
    // The owner's token is made last, so a first run that was stopped shows both tokens the next time.
    const isFirst = workers.ownerTokenSha256() === null;
    const hasWorker = workers.list({ limit: 1 }).items.length > 0;
    const worker = isFirst
      ? hasWorker
        ? workers.rotate(FIRST_WORKER)
        : workers.add({ name: FIRST_WORKER })
      : null;

    async function take(dir: string, step: string): Promise<void> {
      const name = taskNameOf(dir);
      const isNew = !existsSync(layoutOf(dir).databaseFile);
      const wasServed = !isNew && catalog.find(name)?.served;
      const warn = (warning?: string): void => {
        if (warning) warnings.push(`${name}: ${warning}`);
      };
      if (!wasServed) onProgress?.(`${step} ${name}`);
      // A task's own steps are not shown, since hundreds of tasks would bury its notes.
      const onNote = (note: string): void => onProgress?.(`${name}: ${note}`);
      if (isNew) (await initProject(dir, { env, clock, collection, install, onNote })).warnings.forEach(warn);

      const project = openProject(dir, collection);
      try {
        if (!wasServed) {
          project.requireSameTerms();
          requireLock(project).release();
          warn(joinWorkers({ db, audit, workers }, name, project.db));
          warn(ignoredSettings(collection, project.sheetFile));
          audit.append({ type: "task.added", actor: "owner", subject: name });
          added.push(name);
        }
        catalog.record(catalogEntryOf(project));
        if (!wasServed && hasOpenReviews(project.db)) catalog.setNeedsResume(name, true);
      } finally {
        project.close();
      }
    }

    function skip(dir: string, error: unknown): void {
      const reason = error instanceof Refusal ? `${error.message} ${error.hint}` : messageOf(error);
      skipped.push({ name: taskNameOf(dir), reason });
      onProgress?.(`Skipped ${taskNameOf(dir)}: ${reason}`);
    }

    const folders = taskFolders(collection).map((folder) => join(collection.dir, folder));
    const isUnserved = (dir: string): boolean => !catalog.find(taskNameOf(dir))?.served;
    warnings.push(...(await orderNewTasks(collection, folders, isUnserved)));
    const dirs = survey(collection, folders, catalog, skip);
    for (const [index, dir] of dirs.entries())
      await take(dir, `[${index + 1}/${dirs.length}]`).catch((error: unknown) => skip(dir, error));

    const tasks = catalog.list().map(({ name }) => name);
    if (tasks.length + skipped.length === 0) warnings.push("No folder matches `tasks` yet.");
    const owner_token = isFirst ? await workers.rotateOwnerToken(collection.ownerTokenFile) : null;
    return { owner_token, worker_token: worker?.token ?? null, tasks, added, skipped, warnings };
  } finally {
    db.close();
  }
}

/**
 * Gives the folders that can be tasks. Every sheet is read first, since a task that is skipped later must
 * still be hidden, and must still stand between the tasks before and after it.
 */
function survey(
  collection: Collection,
  folders: string[],
  catalog: Catalog,
  skip: (dir: string, error: unknown) => void,
): string[] {
  const found = new Map<string, string>();
  for (const dir of folders) {
    const name = taskNameOf(dir);
    try {
      if (found.has(name)) throw new Error(`${found.get(name)} has that name already. Rename ${dir}.`);
      if (existsSync(dir) && !isWithin(realpathSync(collection.dir), realpathSync(dir)))
        throw new Error(`${dir} is a link that leads out of the collection. Move the folder itself there.`);
      const { after, benchmark } = readSheet(layoutOf(dir).sheetFile, collection);
      const hiddenPaths = hiddenOriginals(dir, benchmark);
      catalog.record({ served: false, hiddenPaths, ...catalog.find(name), name, dir, after });
      found.set(name, dir);
    } catch (error) {
      skip(dir, error);
    }
  }
  for (const entry of catalog.list()) if (!found.has(entry.name)) catalog.record({ ...entry, served: false });

  return [...found].flatMap(([name, dir]) => {
    const fault = orderFault(catalog, name);
    if (!fault) return dir;
    catalog.record({ ...(catalog.find(name) as CatalogEntry), served: false });
    skip(dir, fault);
    return [];
  });
}

function orderFault(catalog: Catalog, name: string): string | undefined {
  const earlier = catalog.earlier(name);
  if (earlier.has(name)) return "`after` leads in a circle back to it. Correct one of the sheets.";
  const unknown = [...earlier].find((other) => !catalog.find(other));
  return (
    unknown &&
    `It comes after ${unknown}, which is no task, or has a sheet that cannot be read. Correct that sheet, or the \`after\` that names it.`
  );
}

function ignoredSettings({ sheet }: Collection, sheetFile: string): string | undefined {
  const { review, queue } = writtenIn(sheetFile);
  const differs = (own: unknown, common: unknown): boolean => own != null && own !== common;
  const ignored = [
    typeof review?.show_output === "string" &&
      showsMoreOutput(review.show_output, sheet.review.show_output) &&
      "review.show_output",
    differs(review?.concurrency, sheet.review.concurrency) && "review.concurrency",
    differs(queue?.url, sheet.queue.url) && "queue.url",
  ].filter(Boolean);
  if (ignored.length === 0) return undefined;
  return `Set ${ignored.join(" and ")} in the collection's sheet: it holds across tasks, whatever this one's says.`;
}
