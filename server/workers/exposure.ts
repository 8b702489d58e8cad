/**
 * Which workers' code has been given a hidden input on this validator, for any task. Sandboxes share a
 * kernel, and code can leave data there for a later run, as in the page cache. Nothing clears such a
 * store for certain, so the record is for good.
 */
import { type Clock, isoTime } from "../support/clock.js";
import type { Db } from "../support/database.js";

export type Exposure = ReturnType<typeof createExposure>;

export function createExposure({ db, clock }: { db: Db; clock: Clock }) {
  const update = db.prepare("UPDATE workers SET saw_hidden_at = ? WHERE name = ? AND saw_hidden_at IS NULL");
  const select = db.prepare("SELECT 1 FROM workers WHERE name = ? AND saw_hidden_at IS NOT NULL");
  return {
    /** Call it before the input is given. The record is on disk when this returns. */
    record: (worker: string): void => void update.run(isoTime(clock()), worker),
    has: (worker: string): boolean => select.get(worker) !== undefined,
  };
}
