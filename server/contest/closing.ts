/** When a contest closes, and whether workers may see its standings. A close is for good, whatever the sheet says later. */
import type { Audit } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import { OWNER } from "../workers/workers.js";

export interface Contest {
  /** The deadline, if there is one. */
  closesAt: string | null;
  /** Null while it is open. It changes nothing, so it can be asked inside any transaction. */
  closedAt(): string | null;
  requireOpen(): void;
  /** Records a close that is due. The deadline has no timer of its own. */
  settle(): void;
  /** Closes now, unless it is closed. */
  close(): void;
  isPublished(): boolean;
  setPublished(published: boolean): void;
}

interface Dependencies {
  db: Db;
  audit: Audit;
  clock: Clock;
  closesAt: string | null;
  /** The contest of the task's collection, whose close is the task's too. */
  around?: Pick<Contest, "closedAt" | "closesAt">;
}

export function createContest({ db, audit, clock, around, ...own }: Dependencies): Contest {
  const [closesAt = null] = [own.closesAt ?? [], around?.closesAt ?? []]
    .flat()
    .sort((a, b) => Date.parse(a) - Date.parse(b));
  const selectClosed = db.prepare<[], string | null>("SELECT closed_at FROM contest").pluck();
  const selectPublished = db.prepare<[], number>("SELECT standings_published FROM contest").pluck();
  const deadline = closesAt === null ? Infinity : Date.parse(closesAt);

  const closedAt = (): string | null =>
    selectClosed.get() ?? (clock() >= deadline ? isoTime(deadline) : (around?.closedAt() ?? null));

  const record = transactional(db, (at: string, actor?: string): void => {
    db.prepare("UPDATE contest SET closed_at = ?").run(at);
    audit.append({ type: "contest.closed", actor, details: { closed_at: at } });
  });

  function settle(): void {
    const due = closedAt();
    if (due && !selectClosed.get()) record(due);
  }

  return {
    closesAt,
    closedAt,
    settle,
    requireOpen() {
      const at = closedAt();
      if (at)
        throw new Refusal(
          "closed",
          `The contest closed at ${at}.`,
          "Results can still be read with `query`, or `holdout status`.",
        );
    },
    close: () => (closedAt() ? settle() : record(isoTime(clock()), OWNER.name)),
    isPublished: () => selectPublished.get() === 1,
    setPublished: transactional(db, (published) => {
      db.prepare("UPDATE contest SET standings_published = ?").run(Number(published));
      audit.append({ type: published ? "standings.published" : "standings.withdrawn", actor: OWNER.name });
    }),
  };
}
