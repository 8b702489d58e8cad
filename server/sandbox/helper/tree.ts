/** What a sandbox's processes use, read from the sandbox's own `/proc`, which lists them all and no others. */
import { readdirSync, readFileSync, statfsSync } from "node:fs";

export interface Thread {
  id: string;
  /** How long it has been ready to run without a core. */
  waitedMs: number;
}

export interface Member {
  /** The `/proc` folder of one of its live threads. */
  dir: string;
  /** With that of its children that have ended. */
  cpuMs: number;
  /** Resident memory, apart from files that the kernel can read again. */
  memoryBytes: number;
  threads: Thread[];
}

const MS_PER_TICK = 10;
const TMPFS = 0x01021994;
const BYTES_PER_INODE = 1024;
const FREE_SOCKETS = 1024;
const BYTES_PER_SOCKET = 256 * 1024;

/** A process can end at any moment, and its files go with it. */
export function unlessGone<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

export const list = (dir: string): string[] => unlessGone(() => readdirSync(dir), []);
export const read = (file: string): string => unlessGone(() => readFileSync(file, "utf8"), "");

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

const bytesOf = (text: string, field: string): number =>
  1024 * Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);

/** `root` is the sandbox's `/`, as the host reaches it. */
export const membersOf = (root: string): Member[] =>
  list(`${root}/proc`)
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => member(`${root}/proc/${pid}`));

function member(process: string): Member {
  const ids = list(`${process}/task`);
  // The first thread may have ended while others run on, and then shows no memory.
  const dirs = ids.map((id) => `${process}/task/${id}`);
  let dir = process;
  let status = "";
  for (dir of dirs) {
    status = read(`${dir}/status`);
    if (status.includes("\nRssAnon:")) break;
  }
  const stat = read(`${process}/stat`);
  const times = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .slice(11, 15);
  return {
    dir,
    cpuMs: sum(times.map(Number)) * MS_PER_TICK,
    memoryBytes: sum(["RssAnon", "RssShmem", "VmSwap", "VmPTE"].map((field) => bytesOf(status, field))),
    threads: ids.map((id) => ({
      id,
      waitedMs: Number(read(`${process}/task/${id}/schedstat`).split(" ")[1] ?? 0) / 1e6,
    })),
  };
}

function bytesInMemory(folder: string): number {
  const fs = unlessGone(() => statfsSync(folder), undefined);
  if (fs?.type !== TMPFS) return 0;
  return (fs.blocks - fs.bfree) * fs.bsize + (fs.files - fs.ffree) * BYTES_PER_INODE;
}

/** The kernel does not say what sockets hold, so past a generous number each counts as full. */
function bytesInSockets(root: string): number {
  const used = Number(/\d+/.exec(read(`${root}/proc/1/net/sockstat`))?.[0] ?? 0);
  return Math.max(0, used - FREE_SOCKETS) * BYTES_PER_SOCKET;
}

/**
 * Whether its processes, sockets and files in memory hold more than `limitBytes`. The quick sum counts a page once
 * for each process that shares it, so an excess is confirmed with the slow one, which does not.
 */
export function exceedsMemory(root: string, members: Member[], limitBytes: number): boolean {
  const roomBytes = limitBytes - bytesInSockets(root);
  const files = bytesInMemory(`${root}/tmp`) + bytesInMemory(`${root}/dev/shm`);
  if (files + sum(members.map((each) => each.memoryBytes)) <= roomBytes) return false;
  const shares = members.map((each) => ({
    rollup: read(`${each.dir}/smaps_rollup`),
    status: read(`${each.dir}/status`),
  }));
  const total = (field: string): number => sum(shares.map(({ rollup }) => bytesOf(rollup, field)));
  const pageTables = sum(shares.map(({ status }) => bytesOf(status, "VmPTE")));
  return total("Pss_Anon") + total("SwapPss") + pageTables + Math.max(total("Pss_Shmem"), files) > roomBytes;
}
