import { statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { relative, sep } from "node:path";
import { unreadable } from "./text.js";

/** Whether `path` is `folder`, or lies inside it. */
export const isWithin = (folder: string, path: string): boolean =>
  relative(folder, path).split(sep)[0] !== "..";

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Whether macOS or Windows adds this name to a folder without being asked. */
export const isLitter = (name: string): boolean =>
  /^(__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini)$/s.test(name);

/** Deletes a file, or a folder with all that it holds, if it is there. */
export const remove = (path: string): Promise<void> =>
  rm(path, { recursive: true, force: true, maxRetries: 3 });
