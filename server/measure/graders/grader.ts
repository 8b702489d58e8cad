import type { Test, Value } from "../../../benchmark-store/test.js";
import type { Metrics } from "../outcome.js";

export interface Ungraded {
  test: Test & { layer?: string };
  output: Value;
}

export interface Grader {
  /** Each answer's metrics, or null where its output crashed or hung the grader. */
  grade(answers: Ungraded[], signal?: AbortSignal, worker?: string): Promise<(Metrics | null)[]>;
  /** Throws a MeasuringFault if it has never graded anything, and cannot grade harmless answers to `test`. */
  requireWorking?(test: Ungraded["test"], signal?: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}

/** The finite numbers among what a grader or harness reported. */
export function finiteMetrics(reported: unknown): Metrics {
  const entries = typeof reported === "object" && reported ? Object.entries(reported) : [];
  return Object.fromEntries(entries.filter(([, value]) => Number.isFinite(value)));
}
