/** What a sandbox's processes use, read from the sandbox's own `/proc`, which lists them all and no others. */
import { readdirSync, readFileSync } from "node:fs";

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
  /** The resident pages of those files. */
  mappedFileBytes: number;
  /** Page faults, with those of its children that have ended. Each page that it filled took one. */
  faults: number;
  /** At least as many as its open files. */
  descriptors: number;
  threads: Thread[];
}

const MS_PER_TICK = 10;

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

const numberOf = (text: string, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);

export const bytesOf = (text: string, field: string): number => 1024 * numberOf(text, field);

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
  const fields = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .map(Number);
  return {
    dir,
    cpuMs: sum(fields.slice(11, 15)) * MS_PER_TICK,
    faults: sum(fields.slice(7, 11)),
    descriptors: numberOf(status, "FDSize"),
    memoryBytes: sum(["RssAnon", "RssShmem", "VmSwap", "VmPTE"].map((field) => bytesOf(status, field))),
    mappedFileBytes: bytesOf(status, "RssFile"),
    threads: ids.map((id) => ({
      id,
      waitedMs: Number(read(`${process}/task/${id}/schedstat`).split(" ")[1] ?? 0) / 1e6,
    })),
  };
}
