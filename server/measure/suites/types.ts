/** One run of a repository's own test suite, whatever its language. */
import type { Mount, Sandbox } from "../../sandbox/types.js";
import { type Framework } from "../../task/settings/repository.js";
import type { Limits } from "../../task/sheet.js";

/** Where both sandboxes find their copy of the repository. */
export const REPO_DIR = "/repo";

export interface SuiteRun {
  sandbox: Sandbox;
  /** `test_seconds` is the time for one test, and `startup_seconds` for loading one file of them. */
  limits: Limits;
  framework: Framework;
  /** The owner's test command, with its options but no test files. */
  command: readonly string[];
  /** Where the command starts, relative to the repository's top. */
  directory: string;
  /** The frozen dependencies, read-only, for both sandboxes. */
  mounts: readonly Mount[];
  env: Readonly<Record<string, string>>;
  /** The test files to run, relative to the repository's top. */
  files: readonly string[];
  /** If given, no other test's result is needed. */
  only?: ReadonlySet<string>;
  /** The folder that the suite's sandbox gets. It is this run's own copy, and may be written to. */
  tree: string;
  /** Without this, `tree` holds the code too, and it runs beside the suite. */
  isolated?: Isolation;
  signal?: AbortSignal;
}

export interface Isolation {
  /** This run's own copy of the deliverable's tree. It holds no hidden test. */
  codeTree: string;
  /** The editable files in `codeTree`. The suite gets stand-ins for those that are modules. */
  editable: readonly string[];
  /** By test id, the `recording` of the reference's run, which the deliverable is held to. */
  recordings?: ReadonlyMap<string, string>;
}

export interface SuiteResult {
  /** `FILE::NAME`, with the file relative to the repository's top. Unique, and the same in every run. */
  id: string;
  status: "passed" | "failed" | "skipped" | "crash" | "time" | "memory";
  /** Why it did not pass. Only the owner may read it. */
  message?: string;
  /** In an isolated run: the kinds of value that the code returned, and the callbacks that it called. */
  recording?: string;
  /** In an isolated run: whether a comparison was answered by one of the code's own objects. */
  comparesObjects?: boolean;
}

/** The `message` of a test whose process ended under it. */
export const ENDED_EARLY = {
  crash: "The process ended during this test.",
  time: "The test ran out of time.",
  memory: "The test ran out of memory.",
};
export type EarlyEnd = keyof typeof ENDED_EARLY;

/** After this many, the tests that are left are taken to hang too. */
export const MAX_TIMEOUTS_IN_A_ROW = 10;
export const MAX_LOG_LENGTH = 32_000;

export interface SuiteReport {
  /** A test that is missing, as when its file did not load, has not passed. */
  results: SuiteResult[];
  /** The end of what the suite and the code printed. */
  log: string;
  /** From a runner that makes a decoy of each test: those whose decoy failed, as it must. */
  guardedTests?: string[];
}

/** Whatever the code under test causes is in the report. Only our own faults throw. */
export type RunSuite = (run: SuiteRun) => Promise<SuiteReport>;
