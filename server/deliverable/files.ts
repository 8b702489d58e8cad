/**
 * Looks into an unpacked deliverable from the host. Its install may have left anything there: links
 * to the host's files, pipes that never end. Only plain files that really lie inside are read.
 */
import { constants } from "node:fs";
import { type FileHandle, lstat, open, readdir, readlink, realpath } from "node:fs/promises";
import { join, sep } from "node:path";
import { Refusal } from "../support/refusal.js";
import { quoted } from "../support/text.js";

export interface ListedFile {
  /** From the deliverable's top, with `/` between names. */
  path: string;
  kind: "file" | "link";
  bytes: number;
}

/** Every file and link, sorted by name within each folder. No link is followed. */
export async function* listFiles(dir: string, under = ""): AsyncGenerator<ListedFile> {
  // What cannot be looked at (no permission, a name that is not UTF-8, too long a path) is passed over.
  for (const name of (await readdir(join(dir, under)).catch((): string[] => [])).sort()) {
    const path = under + name;
    const stats = await lstat(join(dir, path)).catch(() => undefined);
    if (stats?.isDirectory()) yield* listFiles(dir, `${path}/`);
    else if (stats?.isFile()) yield { path, kind: "file", bytes: stats.size };
    else if (stats?.isSymbolicLink()) yield { path, kind: "link", bytes: 0 };
  }
}

/** Opens a plain file, following links only to somewhere inside `dir`. The caller closes it. */
export async function openInside(dir: string, path: string): Promise<FileHandle> {
  const root = (await realpath(dir)) + sep;
  const real = await realpath(root + path).catch(() => "");
  // One answer for every cause, so that it tells nothing of the host's files.
  const refusal = new Refusal(
    "not_found",
    `${quoted(path)} is not a file inside the deliverable.`,
    "Give the path of one of its files, from its top.",
  );
  if (!real.startsWith(root)) throw refusal;

  const file = await open(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    () => {
      throw refusal;
    },
  );
  if ((await file.stat()).isFile() && (await isStill(file, real))) return file;
  await file.close();
  throw refusal;
}

/** A sandbox that is still running could swap a folder for a link between our look and our open. */
const isStill = async (file: FileHandle, path: string): Promise<boolean> =>
  process.platform !== "linux" || (await readlink(`/proc/self/fd/${file.fd}`)) === path;

/** Up to `length` bytes of a file from `start`, and the size of the whole. */
export async function readInside(
  dir: string,
  path: string,
  { start = 0, length }: { start?: number; length: number },
): Promise<{ bytes: Buffer; size: number }> {
  const file = await openInside(dir, path);
  try {
    const { size } = await file.stat();
    const bytes = Buffer.alloc(Math.max(0, Math.min(length, size - start)));
    const { bytesRead } = await file.read(bytes, 0, bytes.length, start);
    return { bytes: bytes.subarray(0, bytesRead), size };
  } finally {
    await file.close();
  }
}
