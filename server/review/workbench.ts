/** A submission's deliverable on disk. It is made when first needed, so also again after a restart. */
import pLimit, { type LimitFunction } from "p-limit";
import type { Changes } from "../deliverable/changes.js";
import { unpackZip } from "../deliverable/zip.js";
import type { Adapter, Deliverable, Installed, InstallFailure } from "../measure/types.js";
import type { Scratch } from "../sandbox/types.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { digestOf } from "../support/digest.js";
import type { ReviewParts } from "./parts.js";

export interface Workbench {
  deliverable: Deliverable;
  /** The folder of its files as they were uploaded. Nothing ever runs there. */
  files(): Promise<string>;
  /** In a repository task, how those files differ from the start. */
  changes(): Promise<Changes | undefined>;
  /** The folder of a copy that sandboxes may write to. It is never measured. */
  playground(): Promise<string>;
  /** Installs once for each adapter. */
  install(adapter: Adapter | undefined, signal?: AbortSignal): Promise<Installed | InstallFailure>;
  /** Runs `work` when no other is running, however a script arranges its calls. */
  inTurn: LimitFunction;
  /** Removes all that it has made so far. */
  clear(): Promise<void>;
}

interface WorkbenchParts {
  project: Pick<ReviewParts["project"], "sheet">;
  sandbox: ReviewParts["sandbox"];
  measurer: Pick<ReviewParts["measurer"], "install" | "repository">;
}

type Unpacked = Scratch & { changes?: Changes };

export function openWorkbench(
  { project, sandbox, measurer }: WorkbenchParts,
  deliverable: Deliverable,
): Workbench {
  const scratches: Promise<Scratch>[] = [];
  const installs = new Map<string, Promise<Installed | InstallFailure>>();
  let files: Promise<Unpacked> | undefined;
  let playground: Promise<Scratch> | undefined;

  async function unpack(): Promise<Unpacked> {
    const { repository } = measurer;
    const made =
      repository?.assemble(deliverable.zip).then(({ tree, changes }) => ({ ...tree, changes })) ??
      sandbox.scratch();
    scratches.push(made);
    if (!repository) await unpackZip(deliverable.zip, (await made).path, project.sheet.limits);
    return made;
  }

  async function unpackShared(): Promise<Scratch> {
    const copy = await unpack();
    await copy.share();
    return copy;
  }

  return {
    deliverable,
    inTurn: pLimit(1),
    files: async () => (await (files ??= unpack())).path,
    changes: async () => (await (files ??= unpack())).changes,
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

/** Every use of a submission's code starts here, so none can be given a hidden input unrecorded. */
export const deliverableOf = (
  { submissions, sealing }: ReviewParts,
  submission: SubmissionRecord,
): Deliverable => ({
  zip: submissions.zipPath(submission),
  sha256: submission.deliverable_sha256 ?? "",
  worker: submission.worker,
  beforeHiddenInput: () => sealing.beforeHiddenInput(submission),
});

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
  workbench: Workbench;
  holders: number;
}

export function createWorkbenches(
  parts: ReviewParts,
  install: WorkbenchParts["measurer"]["install"],
  countAsReview: () => () => void,
): Workbenches {
  const held = new Map<string, Held>();

  const open = (submission: SubmissionRecord): Held => ({
    workbench: openWorkbench(
      { ...parts, measurer: { install, repository: parts.measurer.repository } },
      deliverableOf(parts, submission),
    ),
    holders: 0,
  });

  const hold: Workbenches["hold"] = (key, submission) => {
    const entry = held.get(key) ?? open(submission);
    held.set(key, entry);
    entry.holders++;
    const stopCounting = countAsReview(); // a branch is no review, but runs the same code
    async function release(): Promise<void> {
      stopCounting();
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
