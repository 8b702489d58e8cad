/**
 * Writes or extends a collection from tasks in another format. Each task is written in a hidden folder
 * and then renamed, so an import that was cut short leaves no half of one. A task that is there already
 * is left as it is, with the owner's edits.
 */
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { parseDocument, YAMLSeq } from "yaml";
import { renameDurably, syncTree, writeDurably } from "../../../benchmark-store/durable-file.js";
import { withLock } from "../../support/database.js";
import { isFolder, isWithin, makePrivateFolder, remove } from "../../support/paths.js";
import { isRefusal, Refusal } from "../../support/refusal.js";
import { readText } from "../../support/text.js";
import { readCollection } from "../../task/collection.js";
import { type Layout, layoutOf, SHEET_NAME } from "../../task/layout.js";
import { editSheet, parseSheet } from "../../task/sheet-file.js";
import { withInheritedFields } from "../collection/inherit.js";
import { type InstallDependencies, withSharedInstalls } from "../repository/installs.js";
import type { FoundTask, ImportFormat, ImportRequest, SkippedTask } from "./types.js";

export interface Imported {
  /** The tasks that were written, and those that an earlier import had. */
  tasks: string[];
  existing: string[];
  skipped: SkippedTask[];
  warnings: string[];
}

const TASKS = "tasks";
const PATTERN = `${TASKS}/*`;
const NEW_SHEET = `# A collection. Any other key that is set here is a default for its tasks.\ntasks: [${PATTERN}]\n`;
const ORIGIN = "# Imported from ";

export async function importTasks(
  format: ImportFormat,
  dir: string,
  request: ImportRequest,
): Promise<Imported> {
  const layout = layoutOf(dir);
  requireApart(request.source, layout.dir);
  const sheetText = collectionSheet(layout);
  const firstMade = await mkdir(layout.dir, { recursive: true });
  await mkdir(join(layout.dir, TASKS), { recursive: true });
  makePrivateFolder(layout.stateDir);
  return withLock(
    join(layout.stateDir, "import.lock"),
    `Another import is at work in ${layout.dir}.`,
    async () => {
      await writeDurably(layout.sheetFile, sheetText);
      try {
        return await withSharedInstalls(join(layout.stateDir, "import-installs"), (install) =>
          takeAll(format, layout, request, install),
        );
      } finally {
        if (firstMade && readdirSync(join(layout.dir, TASKS)).length === 0) await remove(layout.dir);
      }
    },
  );
}

async function takeAll(
  format: ImportFormat,
  layout: Layout,
  request: ImportRequest,
  install: InstallDependencies,
): Promise<Imported> {
  const result: Imported = { tasks: [], existing: [], skipped: [], warnings: [] };
  function skip(name: string, reason: string): void {
    result.skipped.push({ name, reason });
    request.onProgress(`Skipped ${name}: ${reason.split("\n", 1)[0]}`);
  }
  async function take(task: FoundTask): Promise<void> {
    const folder = folderFor(task, layout);
    const name = basename(folder);
    const isThere = existsSync(folder);
    const warnings = isThere ? [] : await writeTask(task, folder, request, install);
    result[isThere ? "existing" : "tasks"].push(name);
    result.warnings.push(...warnings.map((warning) => `${name}: ${warning}`));
    request.onProgress(`${isThere ? "Already there" : "Imported"}: ${name}`);
  }

  for await (const task of format.find(request)) {
    try {
      if ("reason" in task) skip(task.name, task.reason);
      else await take(task);
    } catch (error) {
      if (!isRefusal(error, "bad_input", "invalid", "not_found", "too_large", "already_exists")) throw error;
      skip(task.name, error.message);
    }
    if (result.tasks.length + result.existing.length === request.limit) break;
  }
  return result;
}

const realPathOf = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));

function requireApart(source: string, dir: string): void {
  if (!isFolder(source) || !isWithin(realPathOf(source), realPathOf(dir))) return;
  throw new Refusal(
    "bad_input",
    `${dir} is inside ${source}, which an import never changes.`,
    `Name a folder outside it, such as ${resolve(source)}-tasks.`,
  );
}

/** The collection's sheet, with the imported tasks among those that it lists. */
function collectionSheet({ dir, sheetFile }: Layout): string {
  if (!existsSync(sheetFile)) return NEW_SHEET;
  const text = readText(sheetFile);
  const document = parseDocument(text);
  if (document.errors.length > 0 || !document.has(TASKS)) {
    throw new Refusal(
      "bad_input",
      `${dir} is not a collection: ${document.errors[0]?.message ?? `its ${SHEET_NAME} has no \`tasks\`.`}`,
      "Name a collection, or a new folder.",
    );
  }
  const written = document.get(TASKS);
  const patterns = written instanceof YAMLSeq ? written.toJSON() : [written ?? []].flat();
  return patterns.includes(PATTERN) ? text : editSheet(text, { tasks: [...patterns, PATTERN] });
}

const originLine = ({ name, origin = name }: FoundTask): string => `${ORIGIN}${JSON.stringify(origin)}`;

/** The folder that this task has already, or else a free one. */
function folderFor(task: FoundTask, { dir }: Layout): string {
  const folders = [task.name, task.otherName ?? []]
    .flat()
    .map((name) => join(dir, TASKS, name.replace(/^[.-]|[^\p{L}\p{N}._-]/gu, "_")));
  const isOwn = (folder: string): boolean =>
    existsSync(join(folder, SHEET_NAME)) &&
    readText(join(folder, SHEET_NAME)).split(/\r?\n/).includes(originLine(task));
  const folder = folders.find(isOwn) ?? folders.find((each) => !existsSync(each));
  if (folder) return folder;
  throw new Refusal("already_exists", `Another task is in ${folders[0]}.`, "Rename that folder.");
}

/** Gives its warnings. */
async function writeTask(
  task: FoundTask,
  folder: string,
  request: ImportRequest,
  install: InstallDependencies,
): Promise<string[]> {
  const dir = join(dirname(folder), ".importing");
  const warnings: string[] = [];
  await remove(dir);
  await mkdir(dir);
  try {
    await task.write({
      dir,
      name: basename(folder),
      install,
      warn: (message) => void warnings.push(message),
      async writeSheet(fields) {
        const text = `${originLine(task)}\n\n${editSheet("", { ...fields, ...request.fields })}`;
        await writeFile(join(dir, SHEET_NAME), text);
        const collection = readCollection(dirname(dirname(folder)));
        const inherited = withInheritedFields(collection, layoutOf(dir)) ?? {};
        return parseSheet(editSheet(text, inherited), join(folder, SHEET_NAME), collection);
      },
    });
    await syncTree(dir);
    await renameDurably(dir, folder);
    return warnings;
  } finally {
    await remove(dir);
  }
}
