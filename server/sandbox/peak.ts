/**
 * The largest size that any process of a sandbox reached. The kernel tells it only to that process's
 * ancestors, through `getrusage`, so the sandbox's first process ends by becoming a program that can ask.
 * A command can forge the report, but only about itself, and the readings from outside go on regardless.
 */
import { MB } from "../support/bytes.js";
import { PEAK_FD, shellWords } from "./protocol.js";

export interface Peak {
  /** With the pages of any files that the process had mapped. */
  residentBytes: number;
  /** Of all the processes that have ended. */
  faults: number;
}

export const PAGE_BYTES = 4096;
/** More than a kernel can clear in one tick of 10 ms. Huge pages take few faults, but still take that time. */
const MAX_MB_PER_TICK = 200;
const GETRUSAGE = process.arch === "arm64" ? 165 : 98;

const PERL = "/usr/bin/perl";
/** -1 is RUSAGE_CHILDREN. The structure's fifth word is `ru_maxrss`, and its ninth `ru_minflt`. */
const REPORT = `syscall(${GETRUSAGE}, -1, $usage = "\\0" x 144); print join " ", (unpack "q*", $usage)[4, 8]; exit shift`;

/** Shell lines that exit as the last command did. They start no program after one that stayed well under the limit. */
export function exitWithPeak(memoryMb: number): string[] {
  const [faults, ticks] = [(memoryMb * MB) / PAGE_BYTES / 2, memoryMb / MAX_MB_PER_TICK].map(Math.ceil);
  return [
    "status=$?",
    "read -r _ _ _ _ _ _ _ _ _ _ faults _ _ _ _ _ ticks _ </proc/self/stat",
    `[ $((faults >= ${faults} || ticks >= ${ticks})) = 1 ] && [ -x ${PERL} ] &&`,
    `exec env -i ${shellWords([PERL, "-e", REPORT])} $status >&${PEAK_FD}`,
    "exit $status",
  ];
}

export function parsePeak(report: string): Peak | undefined {
  const [, kilobytes, faults] = /^(\d+) (\d+)$/.exec(report.trim()) ?? [];
  return kilobytes ? { residentBytes: Number(kilobytes) * 1024, faults: Number(faults) } : undefined;
}
