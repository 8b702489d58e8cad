/** A repository task's way to install a deliverable and to give it tests. */
import { posix } from "node:path";
import { assemble, type Changes } from "../../deliverable/changes.js";
import { copyTree } from "../../deliverable/tree.js";
import type { Sandbox, Scratch } from "../../sandbox/types.js";
import { openOnce } from "../../support/memoize.js";
import type { RepositoryFiles } from "../../task/layout.js";
import { editableBy, type RepositoryTerms } from "../../task/settings/repository.js";
import type { Limits } from "../../task/sheet.js";
import { writingLimits } from "../batch/batch.js";
import type { Cores } from "../cores.js";
import type { Executor } from "../executor.js";
import { suiteExecutor } from "../executor.js";
import type { Unpacker } from "../install.js";
import { REPO_DIR } from "../suites/types.js";
import type { Installed } from "../types.js";
import { answersOf } from "./answers.js";
import { unpackRepository } from "./frozen.js";
import type { SuiteSetting } from "./run.js";

/** Stands for an upload that changes nothing. */
export const THE_START = { zip: "", sha256: "" };

export interface RepositoryOptions {
  sandbox: Sandbox;
  cores: Cores;
  terms: RepositoryTerms;
  files: RepositoryFiles;
  limits: Limits;
}

export interface RepositoryTask {
  /** The frozen files are unpacked when they are first needed. */
  setting: () => Promise<SuiteSetting>;
  /** The tree under test, before any build. The caller removes it. */
  assemble(upload: string, signal?: AbortSignal): Promise<{ tree: Scratch; changes: Changes }>;
  unpack: Unpacker;
  executorOf: (installed: Installed) => Executor;
  /** Removes what was unpacked, since the sandbox may go on serving other tasks. */
  close(): Promise<void>;
}

export function openRepository({ files, ...options }: RepositoryOptions): RepositoryTask {
  const { sandbox, terms, limits } = options;
  const unpacked = openOnce(
    async () => ({ ...options, ...(await unpackRepository(sandbox, files)) }),
    ({ dispose }) => dispose(),
  );
  const setting = unpacked.get;

  const assembleTree: RepositoryTask["assemble"] = async (upload, signal) =>
    upload === THE_START.zip
      ? { tree: await copyTree(sandbox, (await setting()).start.dir), changes: { taken: [], setAside: [] } }
      : assemble(upload, {
          sandbox,
          start: (await setting()).start,
          isEditable: editableBy(terms),
          limits,
          bounds: {
            limits: writingLimits(limits, limits.install_seconds),
            signal,
          },
        });

  return {
    setting,
    assemble: assembleTree,
    close: unpacked.close,
    async unpack({ zip }, signal) {
      const { mounts, plan } = await setting();
      const { tree, changes } = await assembleTree(zip, signal);
      const build = {
        command: terms.build,
        cwd: posix.join(REPO_DIR, terms.directory),
        mounts: [{ source: tree.path, target: REPO_DIR, writable: true }, ...mounts],
        env: plan.env,
      };
      return { folder: tree, run: "", changes, install: terms.build ? build : undefined };
    },
    executorOf: ({ dir, deliverable: { worker } }) =>
      suiteExecutor(async (tests, signal) => answersOf({ ...(await setting()), worker }, dir, tests, signal)),
  };
}
