/**
 * The sandboxes of one run of a suite.
 *
 *                 the suite's sandbox     the code's sandbox
 *   REPO_DIR      tests and stand-ins     the deliverable's tree, with no hidden test
 *   LINK_DIR      writable                read-only: it can only connect to what the suite put there
 *   SHARED_DIR    writable                writable, but it cannot make a link there
 *   RESULTS_DIR   writable                absent
 *
 * Each has a `/tmp` and HOME of its own, since runners keep caches and load settings there. A link in
 * SHARED_DIR would be followed on the suite's side, where it could name a hidden file.
 */
import { mkdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Command, Mount, Running, Sandbox } from "../../sandbox/types.js";
import { memoize } from "../../support/memoize.js";
import { writingLimits } from "../batch/batch.js";
import { REPO_DIR, type SuiteRun } from "./types.js";

export const LINK_DIR = "/run/holdout/link";
export const SHARED_DIR = "/run/holdout/shared";
export const RESULTS_DIR = "/run/holdout/results";

/** What a language adds to a sandbox. It has `seconds` at first, and `Running.allow` gives it more. */
export type SuiteCommand = Pick<Command, "command" | "env" | "mounts" | "logStdout"> & { seconds: number };

export interface SuiteSandboxes {
  /** Where this machine has LINK_DIR and RESULTS_DIR. Read results with `readInside`. */
  linkDir: string;
  resultsDir: string;
  /** Hands what was written in those folders to the sandbox's user. */
  share(): Promise<void>;
  /** Either may be called again, as after a crash. Read `stdout` to its end, or set `logStdout`. */
  startSuite(command: SuiteCommand): Running;
  startCode(command: SuiteCommand): Running;
}

/** Whatever still runs when `use` ends is stopped. */
export async function withSuiteSandboxes<Result>(
  run: SuiteRun,
  use: (sandboxes: SuiteSandboxes) => Promise<Result>,
): Promise<Result> {
  const { sandbox, limits, signal } = run;
  const scratch = await sandbox.scratch();
  const started: Running[] = [];
  const folder = (target: string, writable: boolean): Mount => ({
    source: join(scratch.path, posix.basename(target)),
    target,
    writable,
  });
  const [link, shared, results] = [
    folder(LINK_DIR, true),
    folder(SHARED_DIR, true),
    folder(RESULTS_DIR, true),
  ];

  function start(
    tree: string,
    own: Mount[],
    { seconds, ...command }: SuiteCommand & Partial<Command>,
  ): Running {
    const running = sandbox.start({
      ...command,
      cwd: posix.join(REPO_DIR, run.directory),
      mounts: [
        { source: tree, target: REPO_DIR, writable: true },
        ...run.mounts,
        ...own,
        ...(command.mounts ?? []),
      ],
      env: { ...run.env, ...command.env },
      limits: writingLimits(limits, seconds),
      signal,
    });
    started.push(running);
    return running;
  }

  try {
    await Promise.all([link, shared, results].map(({ source }) => mkdir(source)));
    await scratch.share();
    return await use({
      linkDir: link.source,
      resultsDir: results.source,
      share: () => scratch.share(),
      startSuite: (command) => start(run.tree, [link, shared, results], command),
      startCode(command) {
        if (!run.isolated) throw new Error("This run has no sandbox for the code.");
        return start(run.isolated.codeTree, [folder(LINK_DIR, false), shared], { ...command, noLinks: true });
      },
    });
  } finally {
    for (const running of started) running.stop();
    await Promise.allSettled(started.map(({ ended }) => ended));
    await scratch.remove();
  }
}

/** For a folder of Holdout's own programs, which is put once where each sandbox can reach it. */
export function oncePerSandbox(make: (sandbox: Sandbox) => Promise<Mount>): typeof make {
  const mounts = new WeakMap<Sandbox, () => Promise<Mount>>();
  return (sandbox) => {
    const mount = mounts.get(sandbox) ?? memoize(() => make(sandbox));
    mounts.set(sandbox, mount);
    return mount();
  };
}
