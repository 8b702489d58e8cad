/**
 * A submission's life after its upload:
 *
 *     queued → reviewing → tested | rejected_cheating | unusable | checked | invalid | failed
 *
 * Each transition is one transaction with its audit event, and a final status never changes, so a
 * review that is repeated after a crash publishes once. `reservations.ts` has the part before.
 */
import { join } from "node:path";
import type { Audit } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import type { Layout } from "../task/layout.js";
import { createSubmissionRecords } from "./records.js";
import { Checked, Published, type ReviewResult, type SubmissionRecord, type Verdict } from "./schemas.js";
import { isFinal, OUR_FAULT, type Status } from "./status.js";

interface Dependencies {
  db: Db;
  audit: Audit;
  clock: Clock;
  layout: Layout;
}

const STATUS_OF: Record<Verdict, Status> = {
  valid: "tested",
  cheating: "rejected_cheating",
  unusable: "unusable",
};

const DERAILED =
  "The review could not be completed, and the deliverable may have been the cause. It used an attempt, but no budget.";
const CANCELLED = "It was cancelled. It used no budget and no attempt.";
const CANCELLED_LATE =
  "It was cancelled once hidden inputs were in its reach. It used an attempt, but no budget.";

export const wasCancelled = ({ status, reason }: SubmissionRecord): boolean =>
  status === "failed" && (reason === CANCELLED || reason === CANCELLED_LATE);

export type Submissions = ReturnType<typeof createSubmissions>;

export function createSubmissions({ db, audit, clock, layout }: Dependencies) {
  const records = createSubmissionRecords(db);
  const setReviewing = db.prepare(
    "UPDATE submissions SET status = 'reviewing', started_at = ? WHERE id = ? AND status = 'queued'",
  );
  const setFinal = db.prepare(
    `UPDATE submissions SET status = @status, result = @result, reason = @reason, cause = @cause, derailed = @derailed,
       excused = @excused, waiting_for_owner = 0, upload_token_sha256 = NULL, finished_at = @now WHERE id = @id`,
  );
  const setWaiting = db.prepare(
    "UPDATE submissions SET waiting_for_owner = @waiting WHERE id = @id AND status = 'reviewing' AND waiting_for_owner != @waiting",
  );

  /** Marks a queued submission as under review. */
  const start = transactional(db, (id: string): SubmissionRecord => {
    if (setReviewing.run(isoTime(clock()), id).changes) audit.append({ type: "review.started", subject: id });
    return records.get(id);
  });

  /** Ends a submission, unless it has ended already. May be part of a larger transaction. */
  const finish = transactional(db, (id: string, outcome: ReviewResult): SubmissionRecord => {
    const before = records.get(id);
    if (isFinal(before.status)) return before;
    const blank = { result: null, reason: null, cause: null, derailed: 0, excused: 0 };
    setFinal.run({ ...blank, ...columnsOf(outcome), id, now: isoTime(clock()) });

    const after = records.get(id);
    const { worker, status, charge, tests, base, score, resolved } = after;
    audit.append({
      type: `submission.${outcome.status}`,
      subject: id,
      details: { worker, status, charge, tests, base, score, resolved },
    });
    return after;
  });

  const setParked = transactional(db, (id: string, waiting: boolean): void => {
    if (!setWaiting.run({ id, waiting: Number(waiting) }).changes) return;
    const details = { worker: records.get(id).worker };
    audit.append({ type: waiting ? "review.waiting" : "review.answered", subject: id, details });
  });

  /** Resolves when the submission is final, or when `signal` aborts. */
  async function untilFinal(id: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !isFinal(records.get(id).status)) await audit.nextAppend(signal);
  }

  return {
    ...records,
    zipPath: ({ submission_id }: { submission_id: string }): string =>
      join(layout.deliverablesDir, `${submission_id}.zip`),
    start,
    finish,
    /** Its review has stopped for the owner, so the queue passes over it until `unpark`. */
    park: (id: string): void => setParked(id, true),
    unpark: (id: string): void => setParked(id, false),
    untilFinal,
  };
}

function columnsOf(outcome: ReviewResult): Record<string, string | number> {
  switch (outcome.status) {
    case "published":
      return { status: STATUS_OF[outcome.verdict], result: JSON.stringify(Published.parse(outcome)) };
    case "checked":
      return { status: "checked", result: JSON.stringify(Checked.parse(outcome)) };
    case "invalid":
      return { status: "invalid", reason: outcome.reason, excused: outcome.excused ? 1 : 0 };
    case "expired":
      return { status: outcome.status, reason: outcome.reason };
    case "failed": {
      const { cause, derailed, cancelled } = outcome;
      const [attempt, free] = cancelled ? [CANCELLED_LATE, CANCELLED] : [DERAILED, OUR_FAULT];
      return { status: "failed", reason: derailed ? attempt : free, cause, derailed: Number(derailed) };
    }
  }
}
