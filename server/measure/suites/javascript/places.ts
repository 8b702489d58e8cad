/** What the server and the programs inside the sandboxes agree on. */
import type { RESULTS_DIR } from "../sandboxes.js";

/** Under `node_modules`, so that no runner transforms what is there. */
export const PROGRAMS_DIR = "/run/holdout/node_modules/holdout";
export const SUITE_PROGRAM = `${PROGRAMS_DIR}/suite.cjs`;
export const PLAN_FILE: `${typeof RESULTS_DIR}/plan.json` = "/run/holdout/results/plan.json";
/** The FIFO, in the link folder, on which a process of the suite asks for a process of the code. */
export const CONNECT_FIFO = "connect";

export const MODULE_FILE = /(?<!\.d)\.[cm]?[jt]sx?$/;

/** A regular expression's source, and what replaces a match in the name of a module. */
export type Alias = [pattern: string, replacement: string];

/** What the suite's side is told about one start of its runner. Paths are absolute. */
export interface SuitePlan {
  repoDir: string;
  journal: string;
  files: string[];
  /** Tests that ended an earlier start. */
  skip: string[];
  only?: string[];
  /** Files that ended an earlier start, or are done. */
  skipFiles: string[];
  bridge?: { linkDir: string; sharedDir: string };
}

/** What the code's side says of one editable module, before any of it has run. */
export interface ModuleOutline {
  isEsm: boolean;
  exports: string[];
}

/**
 * What crossed the bridge during one test. A place is where a value arrived, such as the result of the
 * second call with these arguments, and then a path within that value.
 */
export interface Ledger {
  kinds: Record<string, ValueKind>;
  /** By a digest of its source: how often a callback ran to its end, and how often it threw. */
  callbacks: Record<string, { asserts: boolean; completed: number; threw: number }>;
  /** Whether the code looked into an object of the test's that it was given only as `this`. */
  readThis: boolean;
  comparesObjects: boolean;
  /** Whether data arrived with its own version of a method that comparisons call, such as `valueOf`. */
  mimics: boolean;
  /** What fails the test whatever the reference did. */
  fault?: { status: "failed" | "crash"; message: string };
}

/** `plain` is data all the way down, `holder` is data with something else inside, and `live` answers by itself. */
export type ValueKind = "plain" | "holder" | "promise" | "error" | "live";

export type JournalEntry =
  | { type: "file"; file: string }
  /** A test starts, or a hook that these tests depend on. */
  | { type: "start"; ids: string[] }
  | { type: "end"; ids: string[]; ledger?: Ledger }
  | { type: "result"; id: string; status: "passed" | "failed" | "skipped"; message?: string }
  /** What crossed outside any test. With no file, it is what modules exported. */
  | { type: "outside"; file?: string; ledger: Ledger }
  /** All the file's results are in. */
  | { type: "done"; file: string }
  /** The code's process has died. */
  | { type: "lost" };

/** The place of whatever arrives once a ledger is full. */
export const OVERFLOW = "more";
/** It is put where the command starts, so that it imports the repository's own vitest. */
export const VITEST_SETUP_FILE = ".holdout-setup.mjs";
