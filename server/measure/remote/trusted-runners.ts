/**
 * Runners to which the owner has given the key. One of them may take a whole measurement under a harness or
 * in a repository task, with the suite and the expected answers. With none connected, the validator measures.
 */
import { existsSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { join, relative } from "node:path";
import type { LayerTest } from "../../../benchmark-store/test.js";
import { fileTool } from "../../deliverable/tree.js";
import type { Scratch } from "../../sandbox/types.js";
import { MB } from "../../support/bytes.js";
import { memoize } from "../../support/memoize.js";
import { kindOf } from "../../task/kind.js";
import type { Project } from "../../task/project.js";
import type { Measurer } from "../measurer.js";
import { testBytes } from "../shuffle.js";
import type { TestGroups } from "../types.js";
import { digestOfFile } from "./file-transfer.js";
import { type FileManifest, manifestOf } from "./frozen-files.js";
import { packTests, SUITE_ARCHIVE, unpackMeasured } from "./measurement-jobs.js";
import { systemOf } from "./messages.js";
import type { RunnerPoolOptions, RunnerQueue } from "./runner-pool.js";
import { whileConnected } from "./while-connected.js";

/** A job is held in memory several times over, so more tests than this are measured on the validator. */
const MAX_JOB = { tests: 100_000, bytes: 32 * MB };

type TrustedTask = RunnerPoolOptions & { project: Project };

/** `measurer`, but with its measurements sent to `queue` while that has a runner. */
export function onTrustedRunners(
  measurer: Measurer,
  queue: RunnerQueue | undefined,
  task: TrustedTask,
): Measurer {
  const { sheet } = task.project;
  if (!queue || kindOf(sheet.benchmark).runners !== "trusted") return measurer;
  const pool = queue.poolFor(task);
  let folder: Scratch | undefined;
  const shipment = memoize(async () => {
    await folder?.remove();
    folder = await task.sandbox.scratch();
    return { dir: folder.path, files: await prepareFiles(task.project, folder.path) };
  });

  const measure: Measurer["measure"] = async (installed, groups, options) => {
    if (pool.runners().length === 0) return measurer.measure(installed, groups, options);
    const { deliverable } = installed;
    deliverable.beforeHiddenInput?.();
    const { tests, all } = await gather(groups);
    if (!tests?.length) return measurer.measure(installed, all, options);

    const { dir, files } = await shipment();
    const { runtime, services } = task.sandboxOptions;
    const sandbox = { settings: { runtime, services }, system: await systemOf(task.sandbox) };
    const job = {
      // The address of a webhook or of the queue may hold a secret.
      task: { sheet: { ...sheet, webhooks: [], queue: { ...sheet.queue, url: null } }, sandbox, files },
      tests: packTests(tests),
      stopIfUnusable: options.stopIfUnusable,
      worker: deliverable.worker,
    };
    const packed = await whileConnected(
      pool,
      new Error("No trusted runner is left."),
      options.signal,
      (signal) =>
        pool.measure(deliverable, job, dir, signal).catch((error: unknown) => {
          if (!signal.aborted || options.signal?.aborted) throw error;
        }),
    );
    if (packed === undefined) return measurer.measure(installed, all, options);
    const { usable, results } = unpackMeasured(packed);
    options.onResults(results);
    return { usable };
  };
  return { ...measurer, measure, close: () => measurer.close().finally(() => folder?.remove()) };
}

/** `tests` are all of them, if they fit in a job. `all` stands in for `groups`, which can be read only once. */
async function gather(groups: TestGroups): Promise<{ tests?: LayerTest[]; all: TestGroups }> {
  const rest = (async function* () {
    yield* groups;
  })();
  const tests: LayerTest[] = [];
  for (let bytes = 0; bytes <= MAX_JOB.bytes && tests.length <= MAX_JOB.tests; ) {
    const next = await rest.next();
    if (next.done) return { tests, all: [tests] };
    for (const test of next.value) {
      tests.push(test);
      bytes += testBytes(test);
    }
  }
  const all = (async function* () {
    yield tests;
    yield* rest;
  })();
  return { all };
}

/** All that a measurement reads, as if `dir` were the state folder. The reference is no part of it. */
async function prepareFiles(project: Project, dir: string): Promise<FileManifest> {
  const { stateDir, frozenDir, harnessDir, graderDir, repository } = project;
  await symlink(frozenDir, join(dir, relative(stateDir, frozenDir)));

  const archive = join(dir, SUITE_ARCHIVE);
  const loose = [harnessDir, graderDir, repository.hiddenDir, repository.plan].filter(existsSync);
  await fileTool(
    "tar",
    "--create",
    "--sort=name",
    // A runner knows of no revisions, and looks where the first one has its files.
    "--transform=s,^frozen/revisions/[0-9]*/,frozen/,S",
    "--file",
    archive,
    "--directory",
    stateDir,
    ...loose.map((path) => relative(stateDir, path)),
  );
  const files = await manifestOf(project, [repository.start, repository.dependencies].filter(existsSync));
  files[SUITE_ARCHIVE] = await digestOfFile(archive);
  return files;
}
