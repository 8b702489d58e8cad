/** A submitted dry run: where it runs, and how much of it its worker is shown. */
import { holdsPredictions } from "../measure/predictions/predictions.js";
import type { PublicRunners } from "../measure/remote/public-runners.js";
import type { ReviewResult, SubmissionRecord } from "../submissions/schemas.js";
import { NO_COUNTS } from "../submissions/schemas.js";
import { dryRunsSpent } from "../submissions/sealing.js";
import { type DryRun, dryRun } from "./dry-run.js";
import type { ExampleParts } from "./feedback/examples.js";
import { forWorker } from "./feedback/public-report.js";
import type { TaskInstalls } from "./kept-installs.js";
import type { ReviewParts } from "./parts.js";
import { deliverableOf, openWorkbench } from "./workbench.js";

type DryRunMeasurer = ExampleParts["measurer"] & Pick<ReviewParts["measurer"], "install" | "repository">;

const resultOf = ({ checked }: DryRun, text: string): ReviewResult =>
  checked ? { status: "checked", ...checked, feedback: text } : { status: "invalid", reason: text };

export async function reviewDryRun(
  parts: ReviewParts & { installs: TaskInstalls; publicRunners?: PublicRunners },
  submission: SubmissionRecord,
  { writesAdapters, signal }: { writesAdapters: () => boolean; signal: AbortSignal },
): Promise<ReviewResult> {
  const { sealing, publicRunners } = parts;

  function runWith(measurer: DryRunMeasurer, signal: AbortSignal): Promise<DryRun> {
    const workbench = openWorkbench({ ...parts, measurer }, deliverableOf(parts, submission));
    return dryRun({ ...parts, measurer }, workbench, { writesAdapters, signal }).finally(() =>
      workbench.clear(),
    );
  }

  // Its upload has checked all that can be checked without the answers.
  if (await holdsPredictions(parts.project, parts.submissions.zipPath(submission))) {
    const feedback = "The file has one usable prediction for each id.";
    return { status: "checked", feedback, runs: true, examples: NO_COUNTS };
  }
  // One that is sealed already was cut short by a restart, and has been counted.
  if (!submission.sealed) {
    if (publicRunners?.connected().length) {
      const found = await publicRunners.using(signal, runWith);
      return resultOf(found, found.report.full);
    }
    // It may have been reserved before its worker was sealed, or while a public runner was connected.
    if (sealing.appliesTo(submission.worker) && sealing.dryRunsLeft(submission.worker) === 0) {
      const { message, hint } = dryRunsSpent();
      return { status: "expired", reason: `${message} ${hint}` };
    }
    sealing.seal(submission);
  }
  const found = await runWith({ ...parts.measurer, install: parts.installs.forDryRun }, signal);
  return resultOf(found, forWorker(sealing, submission, found.report));
}
