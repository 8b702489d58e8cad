import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { isAbsolute, join, relative, sep } from "node:path";
import { unreadable } from "./text.js";

/** Whether `path` is `folder`, or lies inside it. */
export const isWithin = (folder: string, path: string): boolean =>
  relative(folder, path).split(sep)[0] !== "..";

/** For a path that somebody else wrote: whether it is absolute or has a `..`, and so may leave any folder. */
export const leadsOut = (path: string): boolean => isAbsolute(path) || path.split(/[/\\]/).includes("..");

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Whether macOS or Windows adds this name to a folder without being asked. */
export const isSystemFile = (name: string): boolean =>
  /^(__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini)$/s.test(name);

/** Deletes a file, or a folder with all that it holds, if it is there. */
export const remove = (path: string): Promise<void> =>
  rm(path, { recursive: true, force: true, maxRetries: 3 });

/** Gives `use` a new private folder in the system's temporary one, and removes it afterwards. */
export async function withTempDir<Result>(
  name: string,
  use: (dir: string) => Promise<Result>,
): Promise<Result> {
  const dir = await mkdtemp(join(tmpdir(), `holdout-${name}-`));
  try {
    return await use(dir);
  } finally {
    await remove(dir);
  }
}

/** Makes a folder that only its owner can read, and that git leaves out: Holdout's state holds tokens and hidden tests. */
export function makePrivateFolder(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const ignoreFile = join(dir, ".gitignore");
  if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n", { flush: true });
}
