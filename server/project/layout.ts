import { join, resolve } from "node:path";
import { stateDirOf } from "../support/state-files.js";

export const SHEET_NAME = "holdout.yaml";

/** Where a project keeps things. `init` and `restore` build the state elsewhere, then move it in. */
export function layoutOf(folder: string, stateDir = stateDirOf(resolve(folder))) {
  const dir = resolve(folder);
  const frozenDir = join(stateDir, "frozen");
  return {
    dir,
    sheetFile: join(dir, SHEET_NAME),
    stateDir,
    databaseFile: join(stateDir, "holdout.db"),
    benchmarkDir: join(stateDir, "benchmark.git"),
    /** Checked copies of the assets, which can be made again. */
    assetsDir: join(stateDir, "assets"),
    frozenDir,
    examplesFile: join(frozenDir, "examples.jsonl"),
    /** The working folder of a command grader: its `files`, as the sheet names them. */
    graderDir: join(frozenDir, "grader"),
    /** The same for the owner's harness. */
    harnessDir: join(frozenDir, "harness"),
    referenceZip: join(frozenDir, "reference.zip"),
  };
}

export type Layout = ReturnType<typeof layoutOf>;
