/** What a measurement starts from: a deliverable and tests. `outcome.ts` has what it gives. */
import type { LayerTest, Test } from "../../benchmark-store/test.js";
import type { Changes } from "../deliverable/changes.js";
import type { Ending } from "../sandbox/types.js";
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
  /** The measurer calls this before it hands over anything but a public example. */
  beforeHiddenInput?: () => void;
  /** Whose turn at the cores it uses. */
  worker?: string;
}

export interface Installed {
  ok: true;
  deliverable: Deliverable;
  /** Its folder on this machine. Empty for a file of predictions, and for an install on a public runner. */
  dir: string;
  run: string;
  /** In a repository task, how it differs from the start. */
  changes?: Changes;
  /** What the install printed. It may be sealed. */
  log: string;
  /** Set if it is a file of predictions. It then has no folder and no `run`, and this gives its answers. */
  predictions?: (test: TestInput) => Answer;
  dispose: () => Promise<void>;
}

export interface InstallFailure {
  ok: false;
  /** One sentence for the worker. With no `run` line, it shows the lines to add. */
  reason: string;
  log: string;
  /** Set if the deliverable's own code ran here, and so could influence `reason` and `log`. */
  ran?: { command: string; outcome: Ending["outcome"] };
}

/** Tests in groups of any size, such as `snapshot.tests()` or `[tests]`. */
export type TestGroups = AsyncIterable<readonly LayerTest[]> | Iterable<readonly LayerTest[]>;

export interface MeasureOptions {
  signal?: AbortSignal;
  /** Gets each result once, in groups, in no order. */
  onResults: (results: TestResult[]) => void;
  /** Sees the fixed sample's results as they come. `onResults` gets them later, all together. */
  onSample?: (results: TestResult[]) => void;
  /** Stop after the fixed sample if every test in it ran out of time. */
  stopIfUnusable?: boolean;
}

/** What it takes to run a test. A harness, a suite and a file of predictions also read the optional fields. */
export type TestInput = Pick<Test, "input" | "files"> & Partial<LayerTest>;

/** Every test that is not in this layer counts as hidden. */
export const EXAMPLES_LAYER = "examples";

export const isExample = (test: object): boolean => "layer" in test && test.layer === EXAMPLES_LAYER;
