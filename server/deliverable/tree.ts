/** Folders of a repository's files. Code that is not trusted may have written them, so no link is followed. */
import { lstat, mkdir, readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SYSTEM_PATH } from "../sandbox/bubblewrap.js";
import type { Sandbox, Scratch } from "../sandbox/types.js";
import { remove } from "../support/paths.js";
import { runProcess } from "../support/process.js";

/** Every file and link, by its path from the top. A folder that `isOpaque` is listed as one `path/`. */
export async function listTree(
  dir: string,
  isOpaque = (_name: string): boolean => false,
  under = "",
): Promise<string[]> {
  const entries = await readdir(join(dir, under), { withFileTypes: true }).catch(() => []);
  const lists = entries.map(async (entry) => {
    const path = under + entry.name;
    if (!entry.isDirectory()) return entry.isFile() || entry.isSymbolicLink() ? [path] : [];
    return isOpaque(entry.name) ? [`${path}/`] : listTree(dir, isOpaque, `${path}/`);
  });
  return (await Promise.all(lists)).flat().sort();
}

/** The folders that hold `path`, outermost first. */
export const foldersOf = (path: string): string[] =>
  dirname(path) === "." ? [] : [...foldersOf(dirname(path)), dirname(path)];

/** Makes way for a new file at `path`, with only real folders leading to it, and gives its full path. */
export async function makeWay(root: string, path: string): Promise<string> {
  for (const folder of foldersOf(path).map((name) => join(root, name))) {
    if ((await lstat(folder).catch(() => undefined))?.isDirectory()) continue;
    await remove(folder);
    await mkdir(folder);
  }
  await remove(join(root, path));
  return join(root, path);
}

/** Runs one of the system's file tools, which are many times quicker on a large tree than Node is. */
export async function fileTool(...argv: string[]): Promise<void> {
  const { exitCode, stderr } = await runProcess(argv, { env: { PATH: SYSTEM_PATH }, keepBytes: 2000 });
  if (exitCode !== 0) throw new Error(`${argv[0]} failed: ${stderr.trim()}`);
}

/** A copy in scratch space, with the same owners and modes. */
export async function copyTree(sandbox: Sandbox, from: string): Promise<Scratch> {
  const copy = await sandbox.scratch();
  try {
    await fileTool("cp", "-a", "--reflink=auto", `${from}/.`, copy.path);
    return copy;
  } catch (error) {
    await copy.remove();
    throw error;
  }
}

/** Only for archives that Holdout wrote itself. */
export const extractTar = (archive: string, dir: string): Promise<void> =>
  fileTool("tar", "--extract", "--no-same-owner", "--file", archive, "--directory", dir);

/** The same, into scratch space that sandboxes can reach. */
export async function extractShared(sandbox: Sandbox, archive: string): Promise<Scratch> {
  const folder = await sandbox.scratch();
  await extractTar(archive, folder.path);
  await folder.share();
  return folder;
}
