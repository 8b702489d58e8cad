import type { LayerTest, Test, Value } from "../../benchmark-store/test.js";
import type { Answer, TestResult } from "./outcome.js";

/** How to install and run a deliverable: `sh` command lines. */
export interface Commands {
  install?: string;
  run: string;
}

/** Stands in for the front matter of a USAGE.md that has no `run`. */
export interface Adapter extends Commands {
  /** Written into the deliverable's folder before the install: path to text. */
  files?: Record<string, string>;
}

export interface Deliverable {
  zip: string;
  sha256: string;
  adapter?: Adapter;
}

export interface Installed {
  ok: true;
  deliverable: Deliverable;
  /** Its folder on this machine. */
  dir: string;
  run: string;
  /** What the install printed. No test was in reach, so a worker may read it. */
  log: string;
  dispose(): Promise<void>;
}

export interface InstallFailure {
  ok: false;
  /** One sentence for the worker. With no `run` line, it shows the lines to add. */
  reason: string;
  log: string;
}

/** Tests in groups of any size, such as `snapshot.tests()` or `[tests]`. */
export type TestGroups = AsyncIterable<readonly LayerTest[]> | Iterable<readonly LayerTest[]>;

export interface MeasureOptions {
  signal?: AbortSignal;
  /** Gets each result once, in groups, in no order. */
  onResults(results: TestResult[]): void;
  /** Stop after the fixed sample if the deliverable answers none of it. */
  stopIfUnusable?: boolean;
}

/** Whatever a deliverable causes is a value. Our own faults, and an aborted `signal`, throw. */
export interface Measurer {
  install(deliverable: Deliverable, signal?: AbortSignal): Promise<Installed | InstallFailure>;
  /** Any number of tests, in a fresh random order. `usable` is false if it stopped after the sample. */
  measure(installed: Installed, tests: TestGroups, options: MeasureOptions): Promise<{ usable: boolean }>;
  /** A few tests, such as the public examples. Results come in the order of `tests`. */
  measureFew(installed: Installed, tests: readonly Test[], signal?: AbortSignal): Promise<TestResult[]>;
  /** Ungraded answers, in the order of `tests`. */
  answer(
    installed: Installed,
    tests: readonly Pick<Test, "input">[],
    signal?: AbortSignal,
  ): Promise<Answer[]>;
  /** Grades given outputs by the grader and the pass rule, in their order. */
  grade(answered: readonly (Test & { output: Value })[], signal?: AbortSignal): Promise<TestResult[]>;
  close(): Promise<void>;
}
