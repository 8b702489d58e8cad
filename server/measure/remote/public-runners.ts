/**
 * Runners that are never given a hidden input, so that all a deliverable prints there may be shown.
 * They listen on a queue of their own, and a measurer that sends to it can only install and try examples.
 * The install runs there too: on the validator it could read what an earlier run left behind.
 */
import { checkZip } from "../../deliverable/zip.js";
import { kindOf } from "../../task/kind.js";
import type { Project } from "../../task/project.js";
import { MeasuringFault } from "../fault.js";
import { createMeasurer, type Measurer, type MeasurerOptions } from "../measurer.js";
import { publicSuiteOf } from "../repository/public.js";
import { followRevisions } from "../revised.js";
import type { Installed } from "../types.js";
import { isExample } from "../types.js";
import { manifestOf } from "./frozen-files.js";
import type { LiveRunner } from "./live-runners.js";
import type { RunnerPoolOptions, RunnerQueue } from "./runner-pool.js";
import { remoteSuiteExecutor } from "./suite-jobs.js";
import { whileConnected } from "./while-connected.js";

type PublicMeasurer = Pick<Measurer, "install" | "measureFew" | "answer" | "repository">;

export interface PublicRunners {
  connected(): LiveRunner[];
  /** The signal that `work` gets also aborts once no public runner is left. */
  using<Result>(
    signal: AbortSignal,
    work: (measurer: PublicMeasurer, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result>;
  close(): Promise<void>;
}

/** Undefined without a queue, and under a harness or a verifier, whose files are secret. */
export async function openPublicRunners(
  queue: RunnerQueue | undefined,
  options: RunnerPoolOptions & Omit<MeasurerOptions, "remote"> & { project: Project },
): Promise<PublicRunners | undefined> {
  const { project } = options;
  const { limits, benchmark } = project.sheet;
  if (!kindOf(benchmark).publicRunners || !queue) return undefined;
  const publicSuite = publicSuiteOf(project);
  const { start, dependencies } = project.repository;
  const suite = publicSuite && { ...publicSuite, files: await manifestOf(project, [start, dependencies]) };
  const pool = queue.poolFor({ ...options, suite });
  const remoteSuite = (installed: Installed) => remoteSuiteExecutor(pool, installed, limits);
  const measurer = followRevisions(project, (revised) =>
    createMeasurer({ ...options, project: revised, remote: pool, remoteSuite }),
  );
  const { repository } = measurer;

  function onlyExamples<Tests extends readonly object[]>(tests: Tests): Tests {
    if (tests.every(isExample)) return tests;
    throw new Error("A public runner can be given public examples only.");
  }

  const publicMeasurer: PublicMeasurer = {
    async install(deliverable, signal = new AbortController().signal) {
      const run = repository
        ? ""
        : (deliverable.adapter?.run ?? (await checkZip(deliverable.zip, limits)).run);
      if (!(run || repository)) return measurer.install(deliverable, signal); // refused before any of its code runs
      const { failure, log } = await pool.install(deliverable, signal);
      if (failure) return { ok: false, reason: failure, log };
      // Applying a change runs none of its code.
      const { tree, changes } = (await repository?.assemble(deliverable.zip, signal)) ?? {};
      await tree?.remove();
      return { ok: true, deliverable, dir: "", run: run ?? "", changes, log, dispose: async () => {} };
    },
    repository,
    measureFew: (installed, tests, signal) => measurer.measureFew(installed, onlyExamples(tests), signal),
    answer: (installed, tests, signal) => measurer.answer(installed, onlyExamples(tests), signal),
  };

  return {
    connected: () => pool.runners(),
    using: (signal, work) =>
      whileConnected(pool, new MeasuringFault("The public runner has gone.", "", false), signal, (watched) =>
        work(publicMeasurer, watched),
      ),
    close: () => measurer.close(),
  };
}
