/**
 * A submission's life until its upload is safe:
 *
 *     awaiting_upload → queued | invalid | expired
 *
 * The budget is checked in the transaction that takes the slot, so racing requests cannot overspend.
 */
import type { Audit } from "../audit/audit.js";
import { type Clock, HOUR_MS, isoTime, MINUTE_MS } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { sha256 } from "../support/digest.js";
import { Refusal, tooSoon } from "../support/refusal.js";
import { newToken } from "../support/token.js";
import type { Limits } from "../task/sheet.js";
import type { Budgets } from "../workers/budgets.js";
import { OWNER } from "../workers/workers.js";
import type { SubmissionRecord } from "./schemas.js";
import type { Sealing } from "./sealing.js";
import type { Submissions } from "./submissions.js";

export interface SubmitRequest {
  note?: string;
  dry_run?: boolean;
  idempotency_key?: string;
  submission_id?: string;
}

export interface Reserved {
  submission: SubmissionRecord;
  /** Null once there is nothing left to upload. */
  uploadToken: string | null;
}

export interface Reservations {
  reserve(worker: string, request: SubmitRequest): Reserved;
  cancel(worker: string, id: string): SubmissionRecord;
  /** Ends every upload URL that a worker holds. */
  cancelAll(worker: string, by?: string): void;
  /** Ends every worker's upload URLs, at the close of a contest. */
  cancelEvery(): void;
  /** Expiry has no timer: whoever is about to read a status or a budget calls this first. */
  expireDue(): void;
  /** The submission that this token may upload, or a refusal. */
  holderOf(uploadToken: string): SubmissionRecord;
  /** Keeps a submission from expiring while its bytes arrive, until the returned function is called. */
  keepOpen(id: string): () => void;
  /** Spends the token and queues its submission. */
  accept(uploadToken: string, deliverableSha256: string): SubmissionRecord;
}

interface Dependencies {
  db: Db;
  audit: Audit;
  clock: Clock;
  submissions: Submissions;
  budgets: Budgets;
  sealing: Pick<Sealing, "requireDryRun">;
  /** Refuses a worker to whom the task is closed. Called in each transaction that reserves or accepts. */
  admit: (worker: string) => void;
  limits: Pick<Limits, "upload_minutes" | "dry_runs_per_hour">;
}

export const unknownUpload = (): Refusal =>
  new Refusal(
    "not_found",
    "This upload URL is unknown, replaced or already used.",
    "Query the submission. If it still awaits its upload, submit with its `submission_id` for a new URL.",
  );

export function createReservations({
  db,
  audit,
  clock,
  submissions,
  budgets,
  sealing,
  admit,
  limits,
}: Dependencies): Reservations {
  const ids = (where: string) =>
    db.prepare<string[], string>(`SELECT id FROM submissions WHERE ${where}`).pluck();
  const idByKey = ids("worker = ? AND idempotency_key = ?");
  const idByToken = ids("upload_token_sha256 = ?");
  const idsDue = ids("status = 'awaiting_upload' AND expires_at <= ?");
  const idsHeld = ids("status = 'awaiting_upload' AND worker = ?");
  const nextSeq = db.prepare<[], number>("SELECT coalesce(max(seq), 0) + 1 FROM submissions").pluck();
  const dryRunTimes = db
    .prepare<[string, string], string>(
      "SELECT counts_from FROM submissions WHERE worker = ? AND dry_run = 1 AND counts_from > ? ORDER BY counts_from",
    )
    .pluck();
  const insert = db.prepare(
    `INSERT INTO submissions (id, worker, status, dry_run, note, idempotency_key, created_at, expires_at)
     VALUES (@id, @worker, 'awaiting_upload', @dry_run, @note, @idempotency_key, @now, @now)`,
  );
  const setToken = db.prepare("UPDATE submissions SET upload_token_sha256 = ?, expires_at = ? WHERE id = ?");
  const setExpired = db.prepare(
    "UPDATE submissions SET status = 'expired', reason = ?, finished_at = ? WHERE id = ?",
  );
  const setQueued = db.prepare(
    "UPDATE submissions SET status = 'queued', upload_token_sha256 = NULL, deliverable_sha256 = ?, uploaded_at = ? WHERE id = ?",
  );
  const keptOpen = new Set<{ id: string }>();

  function requireDryRunRoom(worker: string): void {
    if (limits.dry_runs_per_hour === 0)
      throw new Refusal(
        "dry_runs_spent",
        "This task allows no dry runs.",
        "Try your work with `holdout check PATH --local`, then submit it.",
      );
    sealing.requireDryRun(worker);
    const times = dryRunTimes.all(worker, isoTime(clock() - HOUR_MS));
    if (times.length < limits.dry_runs_per_hour) return;
    const waitMs = HOUR_MS + Math.min(0, times[0] ? Date.parse(times[0]) - clock() : 0);
    throw tooSoon(`The limit is ${limits.dry_runs_per_hour} dry runs an hour.`, waitMs);
  }

  function create(worker: string, { note, dry_run = false, idempotency_key }: SubmitRequest): string {
    admit(worker);
    if (dry_run) requireDryRunRoom(worker);
    else budgets.requireRoom(worker);
    const id = `s${String(nextSeq.get()).padStart(3, "0")}`;
    insert.run({ id, worker, dry_run: Number(dry_run), note, idempotency_key, now: isoTime(clock()) });
    audit.append({ type: "submission.reserved", actor: worker, subject: id, details: { dry_run } });
    return id;
  }

  const reserve = transactional(db, (worker: string, request: SubmitRequest): Reserved => {
    const { submission_id, idempotency_key } = request;
    const earlier = submission_id ?? (idempotency_key && idByKey.get(worker, idempotency_key));
    const id = earlier || create(worker, request);
    const submission = submissions.get(id, worker);
    if (submission.status !== "awaiting_upload") return { submission, uploadToken: null };

    if (earlier) admit(worker);
    const uploadToken = newToken("upload");
    const expires_at = isoTime(clock() + limits.upload_minutes * MINUTE_MS);
    setToken.run(sha256(uploadToken), expires_at, id);
    if (earlier) audit.append({ type: "submission.renewed", actor: worker, subject: id });
    return { submission: { ...submission, expires_at }, uploadToken };
  });

  const expire = transactional(db, (id: string, cancelledBy?: string): void => {
    setExpired.run(cancelledBy ? "It was cancelled." : "Nothing was uploaded in time.", isoTime(clock()), id);
    audit.append({
      type: cancelledBy ? "submission.cancelled" : "submission.expired",
      actor: cancelledBy,
      subject: id,
    });
  });

  function expireDue(): void {
    for (const id of idsDue.all(isoTime(clock()))) {
      if (![...keptOpen].some((open) => open.id === id)) expire(id);
    }
  }

  function cancel(worker: string, id: string): SubmissionRecord {
    const { status } = submissions.get(id, worker);
    if (status === "awaiting_upload") expire(id, worker);
    else if (status !== "expired") {
      throw new Refusal("already_uploaded", `Submission ${id} is already uploaded.`, "Query its result.");
    }
    return submissions.get(id);
  }

  function holderOf(uploadToken: string): SubmissionRecord {
    expireDue();
    const id = idByToken.get(sha256(uploadToken));
    if (!id) throw unknownUpload();
    const submission = submissions.get(id);
    if (submission.status === "awaiting_upload") return submission;
    throw new Refusal("upload_expired", "This upload URL has expired.", "Nothing was charged. Submit again.");
  }

  return {
    reserve(worker, request) {
      expireDue();
      return reserve(worker, request);
    },
    cancel,
    cancelAll(worker, by = OWNER.name) {
      for (const id of idsHeld.all(worker)) expire(id, by);
    },
    cancelEvery() {
      for (const id of ids("status = 'awaiting_upload'").all()) expire(id, OWNER.name);
    },
    expireDue,
    holderOf,
    keepOpen(id) {
      const open = { id };
      keptOpen.add(open);
      return () => void keptOpen.delete(open);
    },
    accept: transactional(db, (uploadToken, deliverableSha256) => {
      const { submission_id: id, worker } = holderOf(uploadToken);
      admit(worker);
      setQueued.run(deliverableSha256, isoTime(clock()), id);
      audit.append({
        type: "submission.uploaded",
        actor: worker,
        subject: id,
        details: { sha256: deliverableSha256 },
      });
      return submissions.get(id);
    }),
  };
}
