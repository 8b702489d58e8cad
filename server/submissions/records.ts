/** Reading submissions. `reservations.ts` and `submissions.ts` change their status. */
import type { Db } from "../support/database.js";
import { allPages, type ListPage, type PageRequest, pageRows } from "../support/paging.js";
import { Refusal } from "../support/refusal.js";
import type { SubmissionRecord } from "./schemas.js";
import { PUBLISHED, type Status } from "./status.js";

export interface SubmissionFilter {
  worker?: string;
  status?: Status;
}

const unlessVoided = (figure: string): string => `iif(void_reason IS NULL, ${figure}, NULL)`;

const shareOf = (counts: string): string =>
  unlessVoided(`1.0 * (result ->> '$.${counts}.passed') / (result ->> '$.${counts}.total')`);

const ORDERS = {
  created: "seq",
  worker: "worker COLLATE NOCASE",
  status: "status",
  tests: shareOf("tests"),
  base: shareOf("base"),
  score: unlessVoided("result ->> '$.score'"),
};
export type SubmissionOrder = keyof typeof ORDERS;

/** A filter that is empty lets everything through. */
export interface SubmissionSearch extends PageRequest {
  worker?: string;
  status?: string;
  /** A part of the id or the note. */
  text?: string;
  by: SubmissionOrder;
  ascending: boolean;
}

export interface SubmissionRecords {
  find(id: string): SubmissionRecord | undefined;
  /** With `worker`, another worker's submission is refused just as an unknown one is. */
  get(id: string, worker?: string): SubmissionRecord;
  /** Newest first. */
  list(request: PageRequest & SubmissionFilter): ListPage<SubmissionRecord>;
  /** The same, through every page. */
  all(filter: SubmissionFilter): AsyncGenerator<SubmissionRecord>;
  lastTested(worker: string): SubmissionRecord | undefined;
  /** In any order, so its cursor counts rows. Those without the figure come last. */
  search(request: SubmissionSearch): ListPage<SubmissionRecord>;
  /** Whether one of the worker's submissions passed every test. */
  hasSolved(worker: string): boolean;
  /** How many submissions are in each status. */
  countByStatus(): Partial<Record<Status, number>>;
}

interface Row {
  seq: number;
  id: string;
  worker: string;
  status: Status;
  charge: SubmissionRecord["charge"];
  dry_run: 0 | 1;
  sealed: 0 | 1;
  saw_hidden: 0 | 1;
  pruned: 0 | 1;
  waiting_for_owner: 0 | 1;
  note: string | null;
  deliverable_sha256: string | null;
  reason: string | null;
  cause: string | null;
  void_reason: string | null;
  result: string | null;
  created_at: string;
  expires_at: string;
  uploaded_at: string | null;
  started_at: string | null;
  finished_at: string | null;
}

export function createSubmissionRecords(db: Db): SubmissionRecords {
  const byId = db.prepare<[string], Row>("SELECT * FROM submissions WHERE id = ?");
  const counts = db
    .prepare<[], [Status, number]>("SELECT status, sum(count) FROM submission_tallies GROUP BY status")
    .raw();
  const solved = db.prepare(
    `SELECT 1 FROM submissions WHERE worker = ? AND status = 'tested' AND void_reason IS NULL
     AND coalesce(result ->> '$.resolved', result ->> '$.tests.failed' = 0) LIMIT 1`,
  );
  const pageWhere = (filter: string) =>
    db.prepare<object, Row>(
      `SELECT * FROM submissions WHERE seq < @cursor ${filter} ORDER BY seq DESC LIMIT @limit + 1`,
    );
  const pages = {
    all: pageWhere(""),
    worker: pageWhere("AND worker = @worker"),
    status: pageWhere("AND status = @status"),
    both: pageWhere("AND worker = @worker AND status = @status"),
  };

  function find(id: string): SubmissionRecord | undefined {
    const row = byId.get(id);
    return row && fromRow(row);
  }

  function search(request: SubmissionSearch): ListPage<SubmissionRecord> {
    const { worker, status, text, by, ascending, cursor = 0, limit } = request;
    const filters = [
      worker && "AND worker = @worker",
      status && "AND status = @status",
      text && "AND instr(lower(id || ' ' || coalesce(note, '')), lower(@text))",
    ];
    const rows = db
      .prepare<object, Row>(
        `SELECT * FROM submissions WHERE true ${filters.join(" ")}
         ORDER BY ${ORDERS[by]} ${ascending ? "ASC" : "DESC"} NULLS LAST, seq DESC LIMIT @limit + 1 OFFSET @cursor`,
      )
      .all({ worker, status, text, cursor, limit });
    return {
      items: rows.slice(0, limit).map(fromRow),
      next_cursor: rows.length > limit ? cursor + limit : null,
    };
  }

  const list: SubmissionRecords["list"] = ({ cursor = Number.MAX_SAFE_INTEGER, limit, worker, status }) => {
    const select = worker ? (status ? pages.both : pages.worker) : status ? pages.status : pages.all;
    const page = pageRows(select.all({ cursor, limit, worker, status }), limit, ({ seq }) => seq);
    return { ...page, items: page.items.map(fromRow) };
  };

  return {
    find,
    search,
    list,
    all: (filter) => allPages((cursor) => list({ ...filter, cursor, limit: 100 })),
    lastTested: (worker) => list({ worker, status: "tested", limit: 1 }).items[0],
    get(id, worker) {
      const submission = find(id);
      if (submission && (worker === undefined || submission.worker === worker)) return submission;
      throw new Refusal(
        "not_found",
        `There is no submission ${id}.`,
        "List the submissions to see their ids.",
      );
    },

    hasSolved: (worker) => solved.get(worker) !== undefined,
    countByStatus: () => Object.fromEntries(counts.all()),
  };
}

export const hasOpenReviews = (db: Db): boolean =>
  db.prepare("SELECT 1 FROM submissions WHERE status IN ('queued', 'reviewing') LIMIT 1").get() !== undefined;

const fromRow = (row: Row): SubmissionRecord => ({
  submission_id: row.id,
  worker: row.worker,
  status: row.status,
  charge: row.charge,
  dry_run: row.dry_run === 1,
  sealed: row.sealed === 1 || undefined,
  saw_hidden: row.saw_hidden === 1,
  pruned: row.pruned === 1,
  waiting_for_owner: row.waiting_for_owner === 1,
  note: row.note ?? undefined,
  deliverable_sha256: row.deliverable_sha256 ?? undefined,
  reason: row.reason ?? undefined,
  cause: row.cause ?? undefined,
  voided: row.void_reason !== null || undefined,
  void_reason: row.void_reason ?? undefined,
  created_at: row.created_at,
  expires_at: row.expires_at,
  uploaded_at: row.uploaded_at ?? undefined,
  started_at: row.started_at ?? undefined,
  finished_at: row.finished_at ?? undefined,
  published_at: (PUBLISHED as readonly Status[]).includes(row.status)
    ? (row.finished_at ?? undefined)
    : undefined,
  ...(row.result && JSON.parse(row.result)),
});
