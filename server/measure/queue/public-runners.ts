/**
 * Runners that are never given a hidden input, so that all a deliverable prints there may be shown.
 * They listen on a queue of their own, and a measurer that sends to it can only install and try examples.
 * The install runs there too: on the validator it could read what an earlier run left behind.
 */
import { checkZip } from "../../deliverable/zip.js";
import { MeasuringFault } from "../fault.js";
import { isExample } from "../harness/answers.js";
import { createMeasurer, type Measurer, type MeasurerOptions } from "../measurer.js";
import type { LiveRunner } from "./live-runners.js";
import { openQueuePool } from "./open.js";
import type { QueuePoolOptions } from "./queue-pool.js";

type PublicMeasurer = Pick<Measurer, "install" | "measureFew" | "answer">;

export interface PublicRunners {
  connected(): LiveRunner[];
  /** The signal that `work` gets also aborts once no public runner is left. */
  using<Result>(
    signal: AbortSignal,
    work: (measurer: PublicMeasurer, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result>;
  close(): Promise<void>;
}

const WATCH_MS = 500;

/** Undefined without a queue, and under a harness, which runs on the validator alone. */
export async function openPublicRunners(
  options: Omit<QueuePoolOptions, "address" | "isPublic"> & Omit<MeasurerOptions, "remote">,
): Promise<PublicRunners | undefined> {
  const { limits, benchmark } = options.project.sheet;
  const pool = benchmark.runner ? undefined : await openQueuePool({ ...options, isPublic: true });
  if (!pool) return undefined;
  const measurer = createMeasurer({ ...options, remote: pool });

  function onlyExamples<Tests extends readonly object[]>(tests: Tests): Tests {
    if (tests.every(isExample)) return tests;
    throw new Error("A public runner can be given public examples only.");
  }

  const publicMeasurer: PublicMeasurer = {
    async install(deliverable, signal = new AbortController().signal) {
      const run = deliverable.adapter?.run ?? (await checkZip(deliverable.zip, limits)).run;
      if (!run) return measurer.install(deliverable, signal); // refused before any of its code runs
      const { failure, log } = await pool.install(deliverable, signal);
      if (failure) return { ok: false, reason: failure, log };
      return { ok: true, deliverable, dir: "", run, log, dispose: async () => {} };
    },
    measureFew: (installed, tests, signal) => measurer.measureFew(installed, onlyExamples(tests), signal),
    answer: (installed, tests, signal) => measurer.answer(installed, onlyExamples(tests), signal),
  };

  return {
    connected: () => pool.runners(),
    async using(signal, work) {
      const gone = new AbortController();
      const watch = setInterval(() => {
        if (pool.runners().length === 0)
          gone.abort(new MeasuringFault("The public runner has gone.", "", false));
      }, WATCH_MS);
      return work(publicMeasurer, AbortSignal.any([signal, gone.signal])).finally(() => clearInterval(watch));
    },
    async close() {
      await measurer.close();
      pool.close();
    },
  };
}
