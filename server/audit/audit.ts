import type { Logger } from "pino";
import { z } from "zod";
import { type Clock, isoTime } from "../support/clock.js";
import type { Db } from "../support/database.js";
import type { Job } from "../support/jobs.js";
import { type ListPage, type PageRequest, pageRows } from "../support/paging.js";

export const AuditEvent = z.object({
  seq: z.int(),
  at: z.string(),
  type: z.string(),
  actor: z.string(),
  subject: z.string().nullable(),
  details: z.record(z.string(), z.unknown()),
});
export type AuditEvent = z.infer<typeof AuditEvent>;

export interface NewEvent {
  /** Such as `submission.published`. */
  type: string;
  /** `owner`, a worker's name, or by default `holdout` itself. */
  actor?: string;
  /** The id of the submission, worker or layer. */
  subject?: string;
  /** Never test content: events are logged. */
  details?: Record<string, unknown>;
}

export interface AuditFilter {
  type?: string;
  subject?: string;
}

export interface Audit {
  /** Call it inside the transaction that makes the change, so that neither can exist alone. */
  append(event: NewEvent): void;
  /** Newest first. */
  list(request: PageRequest & AuditFilter): ListPage<AuditEvent>;
  /** Every event after `seq`, oldest first, waiting for new ones until `signal` aborts. */
  follow(seq: number, signal: AbortSignal): AsyncIterable<AuditEvent>;
  /** The `seq` of the newest event. */
  end(): number;
  /** Resolves after the next transaction that appends an event, or once `signal` aborts. */
  nextAppend(signal: AbortSignal): Promise<void>;
}

type Row = Omit<AuditEvent, "details"> & { details: string };

export function createAudit({ db, clock }: { db: Db; clock: Clock }): Audit {
  const insert = db.prepare(
    "INSERT INTO audit_events (at, type, actor, subject, details) VALUES (?, ?, ?, ?, ?)",
  );
  const selectNext = db.prepare<[number], Row>(
    "SELECT * FROM audit_events WHERE seq > ? ORDER BY seq LIMIT 1",
  );
  const fromRow = (row: Row): AuditEvent => ({ ...row, details: JSON.parse(row.details) });
  const selectEnd = db.prepare<[], number>("SELECT coalesce(max(seq), 0) FROM audit_events").pluck();
  const waiting = new Set<() => void>();

  const nextAppend = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve) => {
      const wake = (): void => {
        waiting.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      waiting.add(wake);
      signal.addEventListener("abort", wake);
      if (signal.aborted) wake();
    });

  return {
    append({ type, actor = "holdout", subject, details = {} }) {
      insert.run(isoTime(clock()), type, actor, subject ?? null, JSON.stringify(details));
      for (const wake of waiting) wake();
    },
    list({ cursor = Number.MAX_SAFE_INTEGER, limit, type, subject }) {
      const filters = `${type ? "AND type = @type" : ""} ${subject ? "AND subject = @subject" : ""}`;
      const rows = db
        .prepare<object, Row>(
          `SELECT * FROM audit_events WHERE seq < @cursor ${filters} ORDER BY seq DESC LIMIT @limit + 1`,
        )
        .all({ cursor, limit, type, subject });
      return pageRows(rows.map(fromRow), limit, (event) => event.seq);
    },
    async *follow(seq, signal) {
      for (let last = seq; !signal.aborted; ) {
        const row = selectNext.get(last);
        if (!row) await nextAppend(signal);
        else yield fromRow(row);
        last = row?.seq ?? last;
      }
    },
    end: () => selectEnd.get() as number,
    nextAppend,
  };
}

/** Logs every event from now on, until its signal aborts. */
export const logEvents =
  (audit: Audit, log: Logger): Job =>
  async (signal) => {
    for await (const { type, actor, subject, details } of audit.follow(audit.end(), signal)) {
      log.info({ actor, subject, ...details }, type);
    }
  };
