/**
 * Sealed output. What a worker's code prints is shown to that worker only if it ran on a machine where
 * that worker's code has never been given a hidden input. Otherwise the worker gets a diagnosis of a
 * few bits, and free runs are counted so that the bits over a whole budget are bounded.
 *
 * A run is marked as sealed before it starts, so that stopping it halfway does not hide it from the count.
 * It is looked at again when it ends, because another review may have been given hidden inputs meanwhile.
 */
import { type Db, transactional } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import type { Sheet } from "../task/sheet.js";
import type { Exposure } from "../workers/exposure.js";
import type { SubmissionRecord } from "./schemas.js";

type Named = Pick<SubmissionRecord, "submission_id" | "worker">;

export interface Sealing {
  /** Whether what this worker's code prints on the validator is withheld from it. */
  appliesTo(worker: string): boolean;
  /** Call it before a submission's code is given a hidden input, for whatever purpose. */
  beforeHiddenInput(submission: Named): void;
  /** Marks the submission as sealed if sealing applies, keeps `output` for the owner, and says whether it did. */
  seal(submission: Named, output?: string): boolean;
  /** For the owner alone. */
  outputOf(submissionId: string): string | undefined;
  /** Sealed dry runs that the worker has earned and not used. */
  dryRunsLeft(worker: string): number;
  /** Refuses one more dry run if it would be sealed and none is left. Call it in the reserving transaction. */
  requireDryRun(worker: string): void;
}

interface Dependencies {
  db: Db;
  exposure: Exposure;
  sheet: Pick<Sheet, "limits" | "review">;
  hasPublicRunner: () => boolean;
}

/** An agent may have the four tools and no `holdout` command. */
export const RUN_IT_YOURSELF =
  "To see all output, run the public tests on your own machine, by hand as the requirements give them or with `holdout check PATH --local`.";

export const dryRunsSpent = (): Refusal =>
  new Refusal(
    "dry_runs_spent",
    "Your output is sealed, and you have used the dry runs that your submissions have earned.",
    `${RUN_IT_YOURSELF} Each counted submission earns more dry runs.`,
  );

export function createSealing({ db, exposure, sheet, hasPublicRunner }: Dependencies): Sealing {
  const count = (query: string) => db.prepare<[string], number>(query).pluck();
  const counted = count(
    "SELECT total(count) FROM submission_tallies WHERE worker = ? AND charge = 'counted'",
  );
  // A sealed review that ended at no charge has told its worker as much as a dry run does.
  const used = count("SELECT count(*) FROM submissions WHERE worker = ? AND sealed AND charge = 'free'");
  const waiting = count(
    `SELECT count(*) FROM submissions INDEXED BY submissions_by_worker_and_status
     WHERE worker = ? AND status IN ('awaiting_upload', 'queued') AND dry_run`,
  );
  const setSawHidden = db.prepare("UPDATE submissions SET saw_hidden = 1 WHERE id = ? AND NOT saw_hidden");
  const setSealed = db.prepare("UPDATE submissions SET sealed = 1 WHERE id = ? AND NOT sealed");
  const selectOutput = db
    .prepare<[string], string>("SELECT output FROM sealed_outputs WHERE submission = ?")
    .pluck();
  const keepOutput = db.prepare("INSERT OR REPLACE INTO sealed_outputs (submission, output) VALUES (?, ?)");

  function appliesTo(worker: string): boolean {
    const { show_output } = sheet.review;
    return show_output === "never" || (show_output === "until_hidden_run" && exposure.has(worker));
  }

  /** The first submission's share is there in advance, for a worker who is sealed with nothing counted. */
  function dryRunsLeft(worker: string): number {
    const earned = sheet.limits.dry_runs_per_submission * Math.max(1, counted.get(worker) ?? 0);
    return Math.max(0, earned - (used.get(worker) ?? 0));
  }

  return {
    appliesTo,
    dryRunsLeft,
    outputOf: (submissionId) => selectOutput.get(submissionId),
    beforeHiddenInput({ submission_id, worker }) {
      exposure.record(worker);
      setSawHidden.run(submission_id);
    },
    seal: transactional(db, ({ submission_id, worker }: Named, output?: string): boolean => {
      if (!appliesTo(worker)) return false;
      setSealed.run(submission_id);
      if (output) keepOutput.run(submission_id, output);
      return true;
    }),
    requireDryRun(worker) {
      if (!appliesTo(worker) || hasPublicRunner()) return;
      if (dryRunsLeft(worker) <= (waiting.get(worker) ?? 0)) throw dryRunsSpent();
    },
  };
}
