/** Which submission stands for each worker. It needs only a task's database, so 500 tasks are read quickly. */
import type { Audit } from "../audit/audit.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { isFinal } from "../submissions/status.js";
import type { Submissions } from "../submissions/submissions.js";
import { type Db, transactional } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import { OWNER } from "../workers/workers.js";
import type { Contest } from "./closing.js";

/** Each worker's final submission, by worker: the valid one that it chose last, or else its last valid one. */
export const finalSubmissions = (db: Db, only?: string): Map<string, string> =>
  new Map(
    db
      .prepare<[object], [worker: string, id: string]>(
        `SELECT worker, id FROM submissions WHERE status = 'tested' AND void_reason IS NULL
         ${only ? "AND worker = @only" : ""} ORDER BY chosen, seq`,
      )
      .raw()
      .all({ only }),
  );

export interface Entries {
  /** A submission that has no result yet may be chosen. It counts if it turns out valid. */
  choose(worker: string, id: string): void;
  finalOf(worker: string): string | null;
  /** Repeating it changes nothing. */
  void(id: string, reason: string): SubmissionRecord;
}

interface Dependencies {
  db: Db;
  audit: Audit;
  submissions: Submissions;
  contest: Contest;
}

function whyNotEntry({ status, dry_run, voided, pruned }: SubmissionRecord): string | undefined {
  if (dry_run) return "it is a dry run";
  if (voided) return "the owner has voided it";
  if (pruned) return "its zip has been deleted";
  return isFinal(status) && status !== "tested" ? `it is ${status}` : undefined;
}

export const createEntries = ({ db, audit, submissions, contest }: Dependencies): Entries => ({
  finalOf: (worker) => finalSubmissions(db, worker).get(worker) ?? null,
  choose: transactional(db, (worker, id) => {
    contest.requireOpen();
    const why = whyNotEntry(submissions.get(id, worker));
    if (why)
      throw new Refusal("wrong_state", `Submission ${id} cannot be final: ${why}.`, "Choose a tested one.");
    db.prepare(
      "UPDATE submissions SET chosen = 1 + (SELECT coalesce(max(chosen), 0) FROM submissions WHERE worker = ?) WHERE id = ?",
    ).run(worker, id);
    audit.append({ type: "submission.chosen", actor: worker, subject: id });
  }),
  void: transactional(db, (id, reason) => {
    const { verdict, status, voided, worker } = submissions.get(id);
    if (!verdict) {
      const hint = "`holdout admin submissions abandon` ends a review that is under way.";
      throw new Refusal("wrong_state", `Submission ${id} has no result to void: it is ${status}.`, hint);
    }
    if (!voided) {
      db.prepare("UPDATE submissions SET void_reason = ? WHERE id = ?").run(reason, id);
      audit.append({
        type: "submission.voided",
        actor: OWNER.name,
        subject: id,
        details: { worker, reason },
      });
    }
    return submissions.get(id);
  }),
});
