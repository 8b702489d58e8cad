import type { Value } from "../../benchmark-store/test.js";

/** The ways to give no answer. `silent` ended well but wrote none; the last four went over a limit. */
export const NO_ANSWERS = ["crash", "silent", "time", "memory", "output", "calls"] as const;
export type NoAnswer = (typeof NO_ANSWERS)[number];

/**
 * `wrong`: the pass rule said no. `slow`: it was right, but a pass rule on `seconds` said no.
 * `ungraded`: the answer crashed or hung the command grader.
 */
export const OUTCOMES = ["passed", "wrong", "slow", "ungraded", ...NO_ANSWERS] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const isAnswered = (outcome: Outcome): boolean => !NO_ANSWERS.includes(outcome as NoAnswer);

/** Whether the answer was right, however long it took. */
export const isRight = ({ outcome }: { outcome: Outcome }): boolean =>
  outcome === "passed" || outcome === "slow";

/** Other failures are quick, so only a sample that all ran out of time is a reason not to run the rest. */
export const isAllTime = (outcomes: readonly Outcome[]): boolean =>
  outcomes.length > 0 && outcomes.every((outcome) => outcome === "time");

/** An answer is graded whole. A result, which may be held for long, keeps this much of it. */
export const KEPT_CHARACTERS = 2 ** 18;

/** How much is stored, in characters, of each thing that a failing test printed. */
export const EXCERPT_LENGTH = 2000;

/** How a program ended that gave no answer. Like `stderr`, it is secret once the program has seen a hidden input. */
export interface FailedRun {
  /** Null if a limit stopped it. */
  exit_code: number | null;
  /** What it was seen to hold, if it passed the memory limit. */
  memory_mb?: number;
  /** These two are known under `stdio` only. */
  seconds?: number;
  stdout?: string;
}

/** Finite numbers only: whatever else a grader reports is dropped, and so never passes. */
export type Metrics = Readonly<Record<string, number>>;

/** What a deliverable made of one input: an `output`, or the `failure` to give one. */
export interface Answer {
  output?: Value;
  failure?: NoAnswer;
  ending?: FailedRun;
  /** The end of what its process wrote there. Under `jsonl`, a batch shares it. */
  stderr?: string;
  /** Under `stdio` only. */
  seconds?: number;
  /** How it compared with the reference, where speed is the score. */
  timing?: Metrics;
  /** From a harness, which does its own grading. */
  metrics?: Metrics;
  /** The harness reported it failed, whatever the metrics are. */
  rejected?: boolean;
}

export interface TestResult {
  layer: string;
  position: number;
  id: string;
  topic?: string;
  outcome: Outcome;
  metrics: Metrics;
  /** Cut short if it is huge. Like `stderr`, it is secret once the deliverable has seen a hidden input. */
  output?: Value;
  isCut?: true;
  stderr?: string;
  ending?: FailedRun;
  /** The whole output as JSON, where the score is computed from answers and this one is usable. */
  answer?: string;
}
