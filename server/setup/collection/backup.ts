/**
 * A collection's backup holds each task as a project's backup would, and the collection's own database. That
 * is copied last, so it knows every worker, every sealed worker and every closed task that the tasks' copies do.
 */
import { existsSync } from "node:fs";
import { copyFile, mkdir, symlink } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { libraryDirOf } from "../../loops/index.js";
import { openDatabase } from "../../support/database.js";
import { remove } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import { type Collection, readCollection } from "../../task/collection.js";
import { type Layout, layoutOf } from "../../task/layout.js";
import { openProject } from "../../task/project.js";
import { copyDatabase, copyProject, linkImageSource, requireOutside, writeBackup } from "../backup.js";
import { setUpTasks, type TaskVerifications, verifyEach } from "./verify.js";

export async function backUpCollection(
  dir: string,
  file: string,
): Promise<TaskVerifications & { file: string; bytes: number }> {
  const collection = readCollection(dir);

  const tasks = setUpTasks(collection);

  const taken = [
    collection.stateDir,
    collection.sheetFile,
    libraryDirOf(collection.dir),
    ...tasks.map((task) => task.dir),
  ];
  requireOutside(taken, resolve(file));

  return writeBackup(collection, file, async (copy) => {
    await mkdir(copy.stateDir, { recursive: true, mode: 0o700 });
    await copyFile(collection.sheetFile, copy.sheetFile);
    const result = await verifyEach(tasks, ({ dir }) => copyTask(collection, dir, copy, resolve(file)));
    if (result.failed.length > 0 && existsSync(file)) throw wouldLose(file, result);
    await copyOwnState(collection, copy, result);
    return result;
  });
}

async function copyTask(collection: Collection, dir: string, into: Layout, file: string) {
  const project = openProject(dir, collection);
  const copy = layoutOf(join(into.dir, relative(collection.dir, dir)));
  try {
    const verification = await copyProject(project, copy, file);
    await linkImageSource(project, collection.dir, into.dir);
    return verification;
  } catch (error) {
    await remove(copy.dir);
    throw error;
  } finally {
    project.close();
  }
}

async function copyOwnState(
  collection: Collection,
  copy: Layout,
  { tasks }: TaskVerifications,
): Promise<void> {
  const library = libraryDirOf(collection.dir);
  if (existsSync(library)) await symlink(library, libraryDirOf(copy.dir));
  for (const file of [collection.ownerTokenFile, join(collection.stateDir, ".gitignore")].filter(existsSync))
    await copyFile(file, join(copy.stateDir, relative(collection.stateDir, file)));
  await copyDatabase(collection.databaseFile, copy.databaseFile);
  // A task may have finished its queue since it was copied, or have been added since.
  const db = openDatabase(copy.databaseFile, "holdout");
  db.prepare(
    "UPDATE tasks SET needs_resume = 1, served = served AND name IN (SELECT value FROM json_each(?))",
  ).run(JSON.stringify(tasks.map(({ name }) => name)));
  db.close();
}

const wouldLose = (file: string, { failed }: TaskVerifications): Refusal =>
  new Refusal(
    "wrong_state",
    [
      `${file} was kept, since it may hold the last good copy of what a new backup would lack.`,
      ...failed.map(({ name, reason }) => `${name}: ${reason}`),
    ].join("\n"),
    "Mend those tasks, or name a new file to back up the others.",
  );
