/** What an importer is given, and what it yields. */
import type { SheetFile } from "../../task/sheet.js";
import type { InstallDependencies } from "../repository/installs.js";

export interface ImportRequest {
  /** An absolute path that exists. It is never written to. */
  source: string;
  /** The most tasks to take. The frame stops reading the importer once it has them. */
  limit?: number;
  /** `history`: a date, or a commit. */
  since?: string;
  /** `swe-bench`: a clone of the repository, or a folder of clones. */
  repos?: string;
  /** `swe-bench`: false passes over the images that the tasks name. */
  images?: boolean;
  /** Allows hidden tests that must run beside the code. */
  shared?: boolean;
  /** `harbor`: the images that stand in for those that a task names. Paths are absolute. */
  bases?: Record<string, string>;
  /** `harbor`: what a verifier can reach at `init`. */
  downloadHosts?: string[];
  /** Sheet fields from the command line, such as `benchmark.repository.setup`. They win over an importer's. */
  fields: Record<string, unknown>;
  env: NodeJS.ProcessEnv;
  onProgress: (message: string) => void;
}

export interface SkippedTask {
  name: string;
  reason: string;
}

/** A task's folder while it is written. It is beside its final place, so relative paths hold. */
export interface TaskDraft {
  dir: string;
  /** What the task will be called. */
  name: string;
  /** Writes `holdout.yaml`, from fields such as `benchmark.tests`, and gives it as `init` will read it. */
  writeSheet(fields: Record<string, unknown>): Promise<SheetFile>;
  install: InstallDependencies;
  /** Tells the owner something about this task, if it is kept. */
  warn: (message: string) => void;
}

export interface FoundTask {
  /** The source's folder or id. */
  name: string;
  /** Tells it from another task of that name, wherever the source lies: `python/bob`. By default, `name`. */
  origin?: string;
  /** Used if another task has `name`. */
  otherName?: string;
  /** Not called for a task that is there already. A Refusal skips the task, with its message as the reason. */
  write(draft: TaskDraft): Promise<void>;
}

export interface ImportFormat {
  /** A Refusal from here ends the import, as when the source is not of this format. */
  find(request: ImportRequest): AsyncIterable<FoundTask | SkippedTask> | Iterable<FoundTask | SkippedTask>;
}
