/** Which uploaded zips stay on disk. The record changes first, and `sweep` finishes what a crash cut short. */
import { readdir, rm } from "node:fs/promises";
import { basename } from "node:path";
import { makeFolderDurably } from "../../benchmark-store/durable-file.js";
import type { Audit } from "../audit/audit.js";
import { type Clock, DAY_MS, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { remove } from "../support/paths.js";
import type { Layout } from "../task/layout.js";
import { OWNER } from "../workers/workers.js";
import type { SubmissionRecord } from "./schemas.js";
import { isFinal } from "./status.js";
import type { Submissions } from "./submissions.js";

interface Dependencies {
  db: Db;
  audit: Audit;
  clock: Clock;
  layout: Layout;
  submissions: Submissions;
}

export const isUnwanted = ({ deliverable_sha256, pruned, dry_run, status }: SubmissionRecord): boolean =>
  !deliverable_sha256 || pruned || (dry_run && isFinal(status));

export type Zips = ReturnType<typeof createZips>;

export function createZips({ db, audit, clock, layout, submissions }: Dependencies) {
  const markPruned = transactional(db, (days: number, keptIds: string[]): string[] => {
    const ids = db
      .prepare<[string, string], string>(
        `UPDATE submissions SET pruned = 1
         WHERE finished_at <= ? AND deliverable_sha256 IS NOT NULL AND NOT pruned AND NOT dry_run
           AND id NOT IN (SELECT value FROM json_each(?)) RETURNING id`,
      )
      .pluck()
      .all(isoTime(clock() - days * DAY_MS), JSON.stringify(keptIds));
    audit.append({ type: "deliverables.pruned", actor: OWNER.name, details: { days, count: ids.length } });
    return ids;
  });

  /** A dry run's zip goes as soon as it is final. */
  async function dropIfUnwanted(id: string): Promise<void> {
    const submission = submissions.find(id);
    if (submission && isUnwanted(submission)) await rm(submissions.zipPath(submission), { force: true });
  }

  return {
    /** At start-up: deletes uploads that were never acknowledged, and zips that are no longer wanted. */
    async sweep(): Promise<void> {
      await remove(layout.incomingDir);
      await makeFolderDurably(layout.deliverablesDir);
      for (const name of await readdir(layout.deliverablesDir)) await dropIfUnwanted(basename(name, ".zip"));
    },
    dropIfUnwanted,
    /** Deletes the zips of submissions that ended more than `days` ago. Their results stay. */
    async prune(days: number, keptIds: string[]): Promise<string[]> {
      const ids = markPruned(days, keptIds);
      for (const id of ids) await dropIfUnwanted(id);
      return ids;
    },
  };
}
