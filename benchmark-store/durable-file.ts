import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";

export type FileContent = string | Uint8Array | AsyncIterable<string | Uint8Array>;

const UNFINISHED_SUFFIX = ".unfinished";

/**
 * Replaces `path` so that a crash leaves either the old content or all of the new, and returns
 * only once the new content would survive a power cut. Missing folders are made.
 */
export async function writeDurably(path: string, content: FileContent, mode = 0o666): Promise<void> {
  await makeFolderDurably(dirname(path));
  const draft = `${path}.${randomUUID()}${UNFINISHED_SUFFIX}`;
  try {
    const file = await open(draft, "wx", mode);
    try {
      await writeFile(file, content);
      await file.sync();
    } finally {
      await file.close();
    }
    await renameDurably(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/** Deletes the drafts that crashes left anywhere under `dir`. Nothing may be writing there. */
export async function removeUnfinished(dir: string): Promise<void> {
  for (const path of await readdir(dir, { recursive: true })) {
    if (path.endsWith(UNFINISHED_SUFFIX)) await rm(join(dir, path), { force: true });
  }
}

export async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  await sync(dirname(to));
}

/** Moves all that `from` holds into `to`. `last` is what shows the move to be complete. */
export async function moveContents(from: string, to: string, last: string): Promise<void> {
  const others = (await readdir(from)).filter((name) => name !== last);
  for (const name of [...others, last]) await renameDurably(join(from, name), join(to, name));
}

/** Gives the outermost folder that it had to make, if any. */
export async function makeFolderDurably(path: string): Promise<string | undefined> {
  const firstMade = await mkdir(resolve(path), { recursive: true });
  if (firstMade === undefined) return undefined;
  for (let made = resolve(path); made.length >= firstMade.length; made = dirname(made)) {
    await sync(dirname(made));
  }
  return firstMade;
}

/** Makes all that something else wrote under `dir` survive a power cut. */
export async function syncTree(dir: string): Promise<void> {
  for (const entry of await readdir(dir, { recursive: true, withFileTypes: true })) {
    if (entry.isFile() || entry.isDirectory()) await sync(join(entry.parentPath, entry.name));
  }
}

async function sync(path: string): Promise<void> {
  if (process.platform === "win32") return; // Windows cannot sync what is open only for reading
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
