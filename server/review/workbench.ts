/** A submission's deliverable on disk. It is made when first needed, so also again after a restart. */
import pLimit, { type LimitFunction } from "p-limit";
import { unpackZip } from "../deliverable/zip.js";
import type { Adapter, Deliverable, Installed, InstallFailure } from "../measure/types.js";
import type { Scratch } from "../sandbox/types.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { digestOf } from "../support/digest.js";
import type { Services } from "./services.js";

export interface Workbench {
  deliverable: Deliverable;
  /**
   * Whether another of this worker's deliverables was under review meanwhile. Sandboxes share a kernel,
   * so that one could have signalled hidden inputs to this one, whose output then must not be quoted.
   */
  hadCompany: boolean;
  /** The folder of its files as they were uploaded. Nothing ever runs there. */
  files(): Promise<string>;
  /** The folder of a copy that sandboxes may write to. It is never measured. */
  playground(): Promise<string>;
  /** Installs once for each adapter. */
  install(adapter: Adapter | undefined, signal?: AbortSignal): Promise<Installed | InstallFailure>;
  /** Runs `work` when no other is running, however a script arranges its calls. */
  inTurn: LimitFunction;
  /** Removes all that it has made so far. */
  clear(): Promise<void>;
}

function openWorkbench(services: Services, submission: SubmissionRecord): Workbench {
  const { project, sandbox, measurer, submissions } = services;
  const deliverable = { zip: submissions.zipPath(submission), sha256: submission.deliverable_sha256 ?? "" };
  const scratches: Promise<Scratch>[] = [];
  const installs = new Map<string, Promise<Installed | InstallFailure>>();
  let files: Promise<Scratch> | undefined;
  let playground: Promise<Scratch> | undefined;

  async function unpack(): Promise<Scratch> {
    const made = sandbox.scratch();
    scratches.push(made);
    await unpackZip(deliverable.zip, (await made).path, project.sheet.limits);
    return made;
  }

  async function unpackShared(): Promise<Scratch> {
    const copy = await unpack();
    await copy.share();
    return copy;
  }

  return {
    deliverable,
    hadCompany: false,
    inTurn: pLimit(1),
    files: async () => (await (files ??= unpack())).path,
    playground: async () => (await (playground ??= unpackShared())).path,
    install(adapter, signal) {
      const key = digestOf(adapter);
      const install = installs.get(key) ?? measurer.install({ ...deliverable, adapter }, signal);
      installs.set(key, install);
      return install;
    },
    async clear() {
      const removals = [
        ...scratches.splice(0).map(async (scratch) => (await scratch).remove()),
        ...[...installs.values()].map(async (made) => {
          const install = await made;
          if (install.ok) await install.dispose();
        }),
      ];
      installs.clear();
      files = playground = undefined;
      // What could not be made has been reported to whoever asked for it, and left nothing behind.
      await Promise.allSettled(removals);
    },
  };
}

export interface Workbenches {
  /** Whoever holds the same key shares one workbench, which is cleared when the last lets go. */
  hold(key: string, submission: SubmissionRecord): { workbench: Workbench; release: () => Promise<void> };
  using<Result>(
    key: string,
    submission: SubmissionRecord,
    work: (workbench: Workbench) => Promise<Result>,
  ): Promise<Result>;
}

interface Held {
  submission: SubmissionRecord;
  workbench: Workbench;
  holders: number;
}

export function createWorkbenches(services: Services): Workbenches {
  const held = new Map<string, Held>();

  function open(submission: SubmissionRecord): Held {
    const workbench = openWorkbench(services, submission);
    for (const other of held.values()) {
      if (other.submission.worker !== submission.worker) continue;
      workbench.hadCompany ||= !other.submission.dry_run;
      other.workbench.hadCompany ||= !submission.dry_run;
    }
    return { submission, workbench, holders: 0 };
  }

  const hold: Workbenches["hold"] = (key, submission) => {
    const entry = held.get(key) ?? open(submission);
    held.set(key, entry);
    entry.holders++;
    async function release(): Promise<void> {
      if (--entry.holders > 0) return;
      held.delete(key);
      await entry.workbench.clear();
    }
    return { workbench: entry.workbench, release };
  };

  return {
    hold,
    async using(key, submission, work) {
      const { workbench, release } = hold(key, submission);
      return work(workbench).finally(release);
    },
  };
}
