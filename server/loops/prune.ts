/** Frees the space of old runs in `runs.db`, and keeps whatever Holdout still reads. */
import type { Journal } from "./journal.js";

export interface Pruned {
  /** Runs that are gone. */
  deleted: number;
  /** Runs that lost only their transcripts. */
  trimmed: number;
}

/**
 * A case's runs stay whole. Some others keep their steps: a review's report and a round's outcome are read from
 * them, a worker's spending is the sum over its runs, a branch needs its parent, and a proposal its evidence.
 * Branches come before their parents here, so both can go at once.
 */
const OLD_RUNS = `
  SELECT id, origin <> 'imported' AND (summary ->> '$.usage.cost_usd' > 0 OR (origin = 'live' AND subject NOT NULL)) AS needed
  FROM runs
  WHERE summary ->> 'ended_at' < ? AND id NOT IN (SELECT run FROM cases UNION SELECT coalesce(fixed_by, run) FROM cases)
  ORDER BY seq DESC`;

const REFERENCES = `
  SELECT id, coalesce(summary ->> '$.parent.id', detail ->> '$.args.proposal') AS target FROM runs WHERE target NOT NULL`;

const UNUSED_SNAPSHOTS = `
  DELETE FROM snapshots
  WHERE sha256 NOT IN (SELECT detail ->> 'library_sha256' FROM runs UNION SELECT detail ->> 'task_sha256' FROM runs)`;

/** Prunes the runs that ended before `before`, an ISO time. Each is one short commit, so a server can go on writing. */
export function pruneRuns(journal: Journal, before: string, { dryRun = false } = {}): Pruned {
  const { db } = journal;
  const pruned = { deleted: 0, trimmed: 0 };
  const referrers = new Map<string, number>();
  const targets = new Map(db.prepare<[], [string, string]>(REFERENCES).raw().all());
  const count = (target: string, change: number) =>
    referrers.set(target, (referrers.get(target) ?? 0) + change);
  for (const target of targets.values()) count(target, 1);
  const hasTranscript = db.prepare("SELECT 1 FROM transcripts WHERE run = ?");

  for (const { id, needed } of db.prepare<[string], { id: string; needed: number }>(OLD_RUNS).all(before)) {
    const staying = needed || referrers.get(id);
    if (staying && !hasTranscript.get(id)) continue;
    pruned[staying ? "trimmed" : "deleted"]++;
    if (!staying) count(targets.get(id) ?? "", -1);
    if (dryRun) continue;
    journal.withoutSync(() => {
      if (!journal.get(id).ended_at) return; // it has just been retried
      for (const table of staying ? ["transcripts"] : ["transcripts", "steps", "stops"])
        db.prepare(`DELETE FROM ${table} WHERE run = ?`).run(id);
      if (!staying) db.prepare("DELETE FROM runs WHERE id = ?").run(id);
    });
  }
  if (!dryRun) db.exec(UNUSED_SNAPSHOTS);
  return pruned;
}
