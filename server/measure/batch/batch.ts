import type { Value } from "../../../benchmark-store/test.js";
import type { Ending, SandboxLimits } from "../../sandbox/types.js";
import { MB } from "../../support/bytes.js";
import { SECOND_MS } from "../../support/clock.js";
import type { Limits } from "../../task/sheet.js";
import type { FailedRun, NoAnswer } from "../outcome.js";
import type { Installed } from "../types.js";

/** Where a sandbox finds the deliverable's folder. */
export const APP_DIR = "/app";

/** One start of a deliverable. It may go to another machine, so it holds no id and no expected answer. */
export interface Batch {
  /** A `stdio` batch has one input. */
  interface: "stdio" | "jsonl";
  limits: Limits;
  inputs: Value[];
  /** The files that the inputs name. */
  files: Record<string, Buffer>;
}

export interface BatchResult {
  /** One for each input: null where there was no answer. */
  outputs: (Value | null)[];
  /** Why an output is null. */
  failure: NoAnswer;
  ending?: FailedRun;
  stderr: string;
  /** Under `stdio`, how long it ran. */
  seconds?: number;
  /** The same, but including the waits that a time limit does not count. */
  wallSeconds?: number;
  /** Under `jsonl`, if it answered at all. */
  first?: FirstReply;
}

export interface FirstReply {
  /** The input that it was for. */
  at: number;
  /** Wall time since the process started. */
  seconds: number;
}

/** Where batches run: on this machine, or through the queue. */
export interface Pool {
  /** How many can run at once. */
  slots(): number;
  run(installed: Installed, batch: Batch, signal: AbortSignal): Promise<BatchResult>;
}

export const sandboxLimits = (limits: Limits, seconds: number): SandboxLimits => ({
  timeMs: seconds * SECOND_MS,
  memoryMb: limits.memory_mb,
  processes: limits.processes,
});

/** For a command that may write to disk, as an install does. */
export const writingLimits = (limits: Limits, seconds: number): SandboxLimits => ({
  ...sandboxLimits(limits, seconds),
  diskMb: limits.unpacked_mb,
});

/** Escaped as JSON, an answer can take six times its size, and must still fit in a string. */
const MAX_OUTPUT_MB = 64;

export const outputBytes = (limits: Limits): number =>
  Math.floor(Math.min(limits.output_mb, MAX_OUTPUT_MB) * MB);

/** For a start that serves one test. */
export const testLimits = (limits: Limits): SandboxLimits => ({
  ...sandboxLimits(limits, limits.test_seconds),
  outputBytes: outputBytes(limits),
});

/** The outcome of a test whose command ended without answering it. */
export function noAnswerAfter({ outcome, exitCode }: Pick<Ending, "outcome" | "exitCode">): NoAnswer {
  if (outcome === "exited") return exitCode === 0 ? "silent" : "crash";
  if (outcome === "disk") return "memory"; // during tests, all that is writable is in memory
  return outcome === "stopped" ? "output" : outcome;
}

export const failedRun = ({ exitCode, memoryBytes }: Ending): FailedRun => ({
  exit_code: exitCode,
  ...(memoryBytes !== undefined && { memory_mb: Math.ceil(memoryBytes / MB) }),
});
