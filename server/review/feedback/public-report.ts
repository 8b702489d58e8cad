/** What a worker is told of the install and the public examples, in two forms. `forWorker` chooses between them. */

import type { Changes } from "../../deliverable/changes.js";
import type { Installed, InstallFailure } from "../../measure/types.js";
import type { SubmissionRecord } from "../../submissions/schemas.js";
import { RUN_IT_YOURSELF, type Sealing } from "../../submissions/sealing.js";
import { paragraphs, plural } from "../../support/text.js";
import { type Diagnosis, describeDiagnosis, diagnose, nameableFiles, type Symptoms } from "./diagnosis.js";
import { describeFailure, type ExamplesTrial } from "./examples.js";
import { BUG_SIGNS, type FaultName } from "./faults.js";
import { scriptWithWindowsLineEnds } from "./line-ends.js";

export interface PublicReport {
  /** With what the code printed. */
  full: string;
  /** Fixed sentences, a diagnosis and a count. No text that the code printed may get in here. */
  sealed: string;
  fault?: FaultName;
  /** Set where none of its code has run, so that there is nothing to seal. */
  ranNothing?: true;
}

/** The deliverable as it was uploaded. */
interface Uploaded {
  files(): Promise<string>;
  changes(): Promise<Changes | undefined>;
}

const BUGS = BUG_SIGNS.map(([fault]) => fault);
/** Advice for these adds nothing to the output itself. */
const EVIDENT: FaultName[] = ["crash", "wrong", "slow", "ungraded", ...BUGS];
/** A right program may fail in these ways on an empty input. */
const FORGIVEN: FaultName[] = ["crash", "silent", "bad_input", ...BUGS];

async function diagnoseIn(uploaded: Uploaded, symptoms: Symptoms, script?: string): Promise<Diagnosis> {
  const files = await nameableFiles(await uploaded.files(), (await uploaded.changes())?.taken);
  if (script === undefined) return diagnose(symptoms, files);
  return { fault: "windows_line_ends", file: files.find((file) => file === script) };
}

export const prefixed = (text: string, report: PublicReport): PublicReport => ({
  ...report,
  full: paragraphs(text, report.full),
  sealed: paragraphs(text, report.sealed),
});

/** Call it once the code has ended. If the report is sealed, its full form is kept for the owner. */
export function forWorker(sealing: Sealing, submission: SubmissionRecord, report: PublicReport): string {
  if (!sealing.seal(submission, report.full)) return report.full;
  if (!report.sealed || report.ranNothing) return report.sealed;
  const left = plural(sealing.dryRunsLeft(submission.worker), "sealed dry run");
  return paragraphs(
    report.sealed,
    `What your code printed is sealed: see \`output\` in the requirements. You have ${left} left. ${RUN_IT_YOURSELF}`,
  );
}

function withDiagnosis({ full, sealed }: PublicReport, diagnosis: Diagnosis): PublicReport {
  const described = describeDiagnosis(diagnosis);
  return {
    full: paragraphs(full, !EVIDENT.includes(diagnosis.fault) && described),
    sealed: paragraphs(sealed, described),
    fault: diagnosis.fault,
  };
}

export async function reportInstall(uploaded: Uploaded, failure: InstallFailure): Promise<PublicReport> {
  const full = describeFailure(failure);
  if (!failure.ran) return { full, sealed: failure.reason, ranNothing: true };
  // The reason holds the exit code, which the install chose.
  const { command, outcome } = failure.ran;
  const fault = outcome === "exited" || outcome === "stopped" ? "crash" : outcome;
  const script = await scriptWithWindowsLineEnds(await uploaded.files(), command);
  const diagnosis = await diagnoseIn(uploaded, { fault, log: failure.log }, script);
  return withDiagnosis({ full, sealed: "The install failed." }, diagnosis);
}

/** One failure is diagnosed. Which example it was is not said, since that would widen the channel. */
export async function reportTrial(
  uploaded: Uploaded,
  { dir, run }: Installed,
  { counts, examples, failure, answers }: ExamplesTrial,
  full: string,
): Promise<PublicReport> {
  const sealed =
    counts.total > 0
      ? `## Public examples\n\n${counts.passed} of ${counts.total} pass.`
      : `No public example could be run. \`run\` ${answers ? "starts, but need not handle an empty input" : "could not be started"}.`;
  if (!failure) return { full, sealed };
  const script = await scriptWithWindowsLineEnds(dir || (await uploaded.files()), run);
  const diagnosis = await diagnoseIn(uploaded, { ...failure, run }, script);
  if (examples.length === 0 && answers && FORGIVEN.includes(diagnosis.fault)) return { full, sealed };
  return withDiagnosis({ full, sealed }, diagnosis);
}
