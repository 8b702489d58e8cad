/**
 * Where compilers keep things. `setup` downloads into DEPS_DIR and builds into CACHE_DIR, once. Each run
 * gets its own writable copy of that cache, so nothing that one deliverable builds reaches another.
 */
import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import { copyTree } from "../../../deliverable/tree.js";
import type { Running } from "../../../sandbox/types.js";
import { SECOND_MS } from "../../../support/clock.js";
import { DEPS_DIR } from "../../repository/frozen.js";
import { RESULTS_DIR, SHARED_DIR, withSuiteSandboxes } from "../sandboxes.js";
import type { SuiteRun } from "../types.js";

export const CACHE_DIR = `${DEPS_DIR}/cache`;

/** More compilers at once would pass a sandbox's usual limits on memory and threads. */
const MAX_JOBS = 4;

/** For `setup` and for the tests. */
export function toolchainEnv(cores: number): Record<string, string> {
  const jobs = String(Math.min(cores, MAX_JOBS));
  return {
    GOPATH: `${DEPS_DIR}/go`,
    GOCACHE: `${CACHE_DIR}/go`,
    GOFLAGS: "-modcacherw",
    GOTOOLCHAIN: "local",
    GOMAXPROCS: jobs,
    CARGO_HOME: `${DEPS_DIR}/cargo`,
    CARGO_TARGET_DIR: `${CACHE_DIR}/cargo`,
    CARGO_BUILD_JOBS: jobs,
    CARGO_INCREMENTAL: "0",
    CMAKE_BUILD_PARALLEL_LEVEL: jobs,
    MAVEN_OPTS: `-Dmaven.repo.local=${CACHE_DIR}/maven`,
  };
}

export interface Toolchain {
  /** Where this machine has RESULTS_DIR. */
  resultsDir: string;
  /** What is left of `install_seconds`, which all of a run's commands share, since they compile too. */
  msLeft: () => number;
  /** With `logStdout`, all that the command prints is its log. */
  start: (command: string | readonly string[], options?: StartOptions) => Running;
}

interface StartOptions {
  env?: Record<string, string>;
  logStdout?: boolean;
}

export async function withToolchain<Result>(
  run: SuiteRun,
  use: (toolchain: Toolchain) => Promise<Result>,
): Promise<Result> {
  const dependencies = run.mounts.find(({ target }) => target === DEPS_DIR);
  const frozen = dependencies && join(dependencies.source, posix.basename(CACHE_DIR));
  const isThere = frozen && (await lstat(frozen).catch(() => undefined))?.isDirectory();
  const cache = isThere ? await copyTree(run.sandbox, frozen) : undefined;
  const deadline = performance.now() + run.limits.install_seconds * SECOND_MS;
  const msLeft = (): number => Math.max(1, deadline - performance.now());
  const common = {
    ...toolchainEnv(run.limits.parallel),
    GOPROXY: "off",
    CARGO_NET_OFFLINE: "true",
    TMPDIR: SHARED_DIR,
    HOLDOUT_RESULTS: `${RESULTS_DIR}/report`,
  };
  try {
    return await withSuiteSandboxes(run, (sandboxes) =>
      use({
        resultsDir: sandboxes.resultsDir,
        msLeft,
        start(command, { env, logStdout } = {}) {
          const running = sandboxes.startSuite({
            command,
            logStdout,
            env: { ...common, ...env },
            mounts: cache ? [{ source: cache.path, target: CACHE_DIR, writable: true }] : [],
            seconds: msLeft() / SECOND_MS,
          });
          running.stdin.end();
          return running;
        },
      }),
    );
  } finally {
    await cache?.remove();
  }
}

export const MAX_LOG_LENGTH = 16_000;

export const joinLogs = (logs: readonly string[]): string => logs.join("\n").trim().slice(-MAX_LOG_LENGTH);
