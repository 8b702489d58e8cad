/** What importers share in reading their source. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";

/** Thrown while a task is written, it skips that task with this reason. */
export const cannotImport = (why: string): Refusal => new Refusal("invalid", why, "");

/** The folders at or under `dir` that hold a task, in order. */
export function taskFoldersIn(dir: string, isTask: (dir: string) => boolean, depth: number): string[] {
  if (isTask(dir)) return [dir];
  if (!isFolder(dir) || depth === 0) return [];
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$|__MACOSX$)/.test(entry.name))
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => taskFoldersIn(join(dir, name), isTask, depth - 1));
}
