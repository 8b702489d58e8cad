import { statfsSync } from "node:fs";
import { MB } from "../support/bytes.js";
import { Refusal } from "../support/refusal.js";

const MOST_RESERVE_BYTES = 256 * MB;

export function freeBytes(dir: string): number {
  const { bavail, bsize } = statfsSync(dir);
  return bavail * bsize;
}

/** Stops taking work before the disk is full, so that what was accepted can still be recorded. */
export function requireDiskRoom(dir: string, incomingBytes = 0): void {
  const { bavail, blocks, bsize } = statfsSync(dir);
  const reserveBytes = Math.min(MOST_RESERVE_BYTES, (blocks * bsize) / 20);
  if (bavail * bsize - incomingBytes >= reserveBytes) return;
  throw new Refusal(
    "disk_full",
    "The server is short of disk space.",
    "Nothing was charged. Try again once the operator has made room.",
  );
}
