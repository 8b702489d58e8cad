/** How much of the host's disk a sandbox holds. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statfsSync, statSync } from "node:fs";
import { createInterface } from "node:readline";
import { list, membersOf, sum, unlessGone } from "./tree.js";

/** Even an empty file takes an inode and a name. */
const MIN_BYTES_PER_FILE = 4096;
const NEARLY_FULL_BYTES = 2 ** 20;

export function isFull(folder: string): boolean {
  const { bavail, bsize, files, ffree } = statfsSync(folder);
  return bavail * bsize < NEARLY_FULL_BYTES || (files > 0 && ffree === 0);
}

/** Follows no link. A folder that cannot be read could hold anything, so it counts as endless. */
export async function bytesUnder(folders: string[]): Promise<number> {
  const find = spawn("find", [...folders, "-printf", "%k\\n"], { stdio: ["ignore", "pipe", "pipe"] });
  let bytes = 0;
  createInterface(find.stdout).on("line", (kb) => {
    bytes += Math.max(Number(kb) * 1024, MIN_BYTES_PER_FILE);
  });
  createInterface(find.stderr).on("line", (complaint) => {
    if (complaint.endsWith("Permission denied")) bytes = Infinity;
  });
  await once(find, "close");
  return bytes;
}

/** Files that were deleted but are still open, which no walk of a folder finds. */
export function bytesHeldOpen(root: string): number {
  const descriptors = membersOf(root).flatMap(({ dir }) => list(`${dir}/fd`).map((fd) => `${dir}/fd/${fd}`));
  const files = descriptors.flatMap((path) => unlessGone(() => [statSync(path)], []));
  const deleted = new Map(files.filter((file) => file.nlink === 0).map((file) => [file.ino, file.blocks]));
  return sum([...deleted.values()]) * 512;
}
