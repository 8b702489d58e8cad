import type { Audit } from "../audit/audit.js";
import { type Db, transactional } from "../support/database.js";
import { OWNER } from "../workers/workers.js";

export interface Pause {
  /** While paused, uploads are still taken and reviews under way finish. A pause outlasts a restart. */
  setPaused(paused: boolean): void;
  isPaused(): boolean;
}

/** Of one task, or of a whole collection. */
export function createPause({ db, audit }: { db: Db; audit: Audit }): Pause {
  const selectPaused = db.prepare<[], number>("SELECT queue_paused FROM service").pluck();
  const isPaused = (): boolean => selectPaused.get() === 1;
  const setPaused = transactional(db, (paused: boolean): void => {
    if (isPaused() === paused) return;
    db.prepare("UPDATE service SET queue_paused = ?").run(Number(paused));
    audit.append({ type: paused ? "queue.paused" : "queue.resumed", actor: OWNER.name });
  });
  return { isPaused, setPaused };
}
