/**
 * A worker's folder for a whole collection. It holds the sheet, the token and the secrets. Each task gets a
 * worker's project of its own in `tasks/`, whose sheet is written from this one's before every run.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { readText } from "../../server/support/text.js";
import { type Client, createClient } from "../sdk/index.js";
import { initWorker } from "./init.js";
import { isWorkerProject, workerLayout } from "./layout.js";
import { readWorkerSheet, type WorkerSheet } from "./sheet.js";

export interface WorkerCollection {
  sheet: WorkerSheet;
  lockFile: string;
  client: Client;
  /** The folders of the tasks that have been worked on. */
  started(): string[];
  /** Gives the task's folder, ready for a run under these limits. */
  prepare(task: string, limits: WorkerSheet["limits"]): Promise<string>;
  folderOf(task: string): string;
}

/** Undefined unless `dir` is such a folder. */
export function openWorkerCollection(dir: string, env: NodeJS.ProcessEnv): WorkerCollection | undefined {
  const layout = workerLayout(dir);
  const sheet = isWorkerProject(dir) ? readWorkerSheet(layout.sheetFile, env) : undefined;
  if (!sheet?.all_tasks) return undefined;
  const validator = env.HOLDOUT_URL || sheet.validator;
  const token = env.HOLDOUT_TOKEN || readText(layout.tokenFile).trim();
  const tasksDir = join(layout.dir, "tasks");
  // The validator names its tasks, and may not name a place outside this folder.
  const folderOf = (task: string): string => join(tasksDir, encodeURIComponent(task).replace(/^\./, "%2E"));

  return {
    sheet,
    folderOf,
    lockFile: layout.lockFile,
    client: createClient({ url: validator, token }),
    started: () =>
      (existsSync(tasksDir) ? readdirSync(tasksDir) : [])
        .map((name) => join(tasksDir, name))
        .filter(isWorkerProject),
    async prepare(task, limits) {
      const own = workerLayout(folderOf(task));
      const runtime = { ...sheet.runtime, hidden: [...sheet.runtime.hidden, layout.dir] };
      const text = stringify({ ...sheet, validator, task, all_tasks: false, limits, runtime });
      await writeDurably(
        own.sheetFile,
        `# Written before each run. Edit ../../holdout.yaml instead.\n${text}`,
      );
      if (!isWorkerProject(own.dir)) await initWorker(own.dir, { ...env, HOLDOUT_TOKEN: token }, { task });
      for (const file of ["tokenFile", "secretsFile"] as const)
        if (existsSync(layout[file])) await writeDurably(own[file], readText(layout[file]), 0o600);
      return own.dir;
    },
  };
}
