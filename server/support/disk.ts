import { statfsSync } from "node:fs";
import { MB } from "./bytes.js";
import { Refusal } from "./refusal.js";

const MAX_RESERVE_BYTES = 256 * MB;

export function freeBytes(dir: string): number {
  const { bavail, bsize } = statfsSync(dir);
  return bavail * bsize;
}

/** What is kept back on a disk, so that accepted work can still be recorded. */
export function reserveBytes(dir: string): number {
  const { blocks, bsize } = statfsSync(dir);
  return Math.min(MAX_RESERVE_BYTES, (blocks * bsize) / 20);
}

export const hasRoom = (dir: string, incomingBytes = 0): boolean =>
  freeBytes(dir) - incomingBytes >= reserveBytes(dir);

/** Stops taking work before the disk is full. */
export function requireDiskRoom(dir: string, incomingBytes = 0): void {
  if (hasRoom(dir, incomingBytes)) return;
  throw new Refusal(
    "disk_full",
    "The server is short of disk space.",
    "Nothing was charged. Try again once the operator has made room.",
  );
}
