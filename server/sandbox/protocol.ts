/** What the server and a helper process say to each other. */
import type { Ending, SandboxLimits } from "./types.js";

/** Descriptors that a launcher opens for bubblewrap. */
export const STATUS_FD = 3;
export const SECCOMP_FD = 4;
export const READY_FD = 5;
export const PEAK_FD = 6;
/** The line that the sandbox's first process writes once the sandbox is set up. */
export const READY = "ready";

/** The folders that every command may write. They are in memory, and count against its limit. */
export const IN_MEMORY = ["/dev/shm", "/tmp", "/var/tmp"];

export interface HelperSettings {
  bubblewrap: string;
  /** The files that hold the system call filters. */
  filters: { usual: string; noLinks: string };
  /** Whom to become, when started as root. */
  user?: { id: number; groups: number[] };
}

export interface JobSpec {
  args: string[];
  limits: SandboxLimits;
  /** Host folders that count against `diskMb`. */
  writable: string[];
  logStdout: boolean;
  noLinks: boolean;
  /** With it, stdout comes back whole at the end. Without it, both are streamed a chunk at a time. */
  input?: string | Uint8Array;
}

export type Instruction =
  | { type: "stdin"; chunk: Uint8Array }
  | { type: "stdin_end" }
  | { type: "stdout_taken" }
  | { type: "allow" | "extend"; timeMs: number }
  | { type: "stop" };

export type JobReport =
  | { type: "stdout"; chunk: Buffer }
  | { type: "stdin_taken" }
  | { type: "ended"; ending: Ending; stdout: Buffer }
  | { type: "fault"; fault: SandboxFault };

export type SandboxFault = { kind: "disk_full"; path: string } | { kind: "broken"; complaint: string };

export type ToHelper =
  ({ job: number } & (Instruction | { type: "start"; spec: JobSpec })) | { type: "close" };
export type FromHelper = { job: number } & JobReport;

export const isLast = (report: JobReport): boolean => report.type === "ended" || report.type === "fault";

export const shellWords = (words: readonly string[]): string =>
  words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
