/**
 * Keeps a dry run's install, so that a submission of the same zip need not be installed again.
 *
 * An install passes one way, and once: from a dry run, which has had no hidden input, to a review, which removes it.
 * So no file that was read beside a hidden input is seen by a later run. It passes only to the same worker, or
 * a quick review would tell one worker what another had uploaded.
 */
import type { Measurer } from "../measure/measurer.js";
import type { Deliverable, Installed } from "../measure/types.js";
import { MINUTE_MS } from "../support/clock.js";
import { hasRoom } from "../support/disk.js";

/** A dry run is free, so the disk that it may hold is bounded across workers and tasks. */
const MAX_KEPT = 4;
const KEPT_MS = 10 * MINUTE_MS;

export interface TaskInstalls {
  forDryRun: Measurer["install"];
  forReview: Measurer["install"];
  close(): Promise<void>;
}

interface Kept {
  measurer: Measurer;
  installed: Installed;
  expiry: NodeJS.Timeout;
}

export type KeptInstalls = ReturnType<typeof createKeptInstalls>;

export function createKeptInstalls() {
  /** Each worker's latest, oldest first. */
  const kept = new Map<Deliverable["worker"], Kept>();

  function take(worker: Deliverable["worker"]): Installed | undefined {
    const entry = kept.get(worker);
    kept.delete(worker);
    clearTimeout(entry?.expiry);
    return entry?.installed;
  }

  /** A folder that cannot be removed now goes with its scratch space. */
  async function drop(workers: Deliverable["worker"][]): Promise<void> {
    await Promise.allSettled(workers.flatMap((worker) => take(worker)?.dispose() ?? []));
  }

  async function keep(measurer: Measurer, installed: Installed): Promise<void> {
    if (!hasRoom(installed.dir)) return installed.dispose();
    const { worker } = installed.deliverable;
    const others = [...kept.keys()].filter((other) => other !== worker);
    const dropping = drop([worker, ...others.slice(0, 1 - MAX_KEPT)]);
    kept.set(worker, { measurer, installed, expiry: setTimeout(() => void drop([worker]), KEPT_MS).unref() });
    await dropping;
  }

  return {
    /** Each task has a measurer of its own. */
    of: (measurer: Measurer): TaskInstalls => ({
      async forDryRun(deliverable, signal) {
        const installed = await measurer.install(deliverable, signal);
        if (!installed.ok || deliverable.adapter) return installed;
        return { ...installed, dispose: () => keep(measurer, installed) };
      },
      async forReview(deliverable, signal) {
        const { worker, sha256, adapter } = deliverable;
        const entry = kept.get(worker);
        const isSame =
          !adapter && entry?.measurer === measurer && entry.installed.deliverable.sha256 === sha256;
        const installed = isSame ? take(worker) : undefined;
        // The review's own deliverable is the one that records a hidden input.
        return installed ? { ...installed, deliverable } : measurer.install(deliverable, signal);
      },
      close: () => drop([...kept.keys()].filter((worker) => kept.get(worker)?.measurer === measurer)),
    }),
  };
}
