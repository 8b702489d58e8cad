/** Where a worker keeps things. This module loads nothing heavy, so that any command can use it. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { layoutOf } from "../../server/task/layout.js";

export const WORK_DIR = ".holdout-work";

export function workerLayout(folder: string) {
  const { dir, sheetFile, stateDir } = layoutOf(resolve(folder));
  const workDir = join(dir, WORK_DIR);
  return {
    dir,
    sheetFile,
    stateDir,
    libraryDir: join(dir, ".claude"),
    tokenFile: join(stateDir, "worker.token"),
    secretsFile: join(stateDir, "secrets.env"),
    lockFile: join(stateDir, "worker.lock"),
    /** What roles may see lies beside `.holdout/`, so that one rule can deny them all of that. */
    workDir,
    assetsDir: join(workDir, "assets"),
  };
}

export type WorkerLayout = ReturnType<typeof workerLayout>;

export const isWorkerProject = (folder: string): boolean => existsSync(workerLayout(folder).tokenFile);
