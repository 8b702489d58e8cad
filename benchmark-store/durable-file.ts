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
  await syncFolder(dirname(to));
}

export async function makeFolderDurably(path: string): Promise<void> {
  const firstMade = await mkdir(resolve(path), { recursive: true });
  if (firstMade === undefined) return;
  for (let made = resolve(path); made.length >= firstMade.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return; // Windows cannot open a folder to sync it
  const folder = await open(path, "r");
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}
