import { isFinal, type Submission } from "../../sdk/index.js";
import type { Define } from "../commands.js";
import { numberBetween } from "../options.js";
import { report } from "../output.js";
import { describeSubmission } from "../submitting/describe.js";
import { junitOf, writeReport } from "../submitting/junit.js";
import { answerNo, scoreShortfall, shortfall } from "../submitting/shortfall.js";
import { submitBatch } from "../submitting/submit-batch.js";
import { type UploadFlags, upload, withUploadFlags } from "../submitting/upload.js";

interface Flags extends UploadFlags {
  wait?: boolean;
  minPass?: number;
  minScore?: number;
  junit?: string;
}

export const define: Define = (command) =>
  withUploadFlags(command)
    .option(
      "--wait",
      "wait for the verdict; exit 1 unless it is `tested` and, in a repository task, resolved",
    )
    .option("--idempotency-key <key>", "repeating a key gives the same submission, and spends nothing")
    .option(
      "--min-pass <share>",
      "wait, and exit 1 under this share of the owner's tests",
      numberBetween(0, 1),
    )
    .option(
      "--min-score <number>",
      "wait, and exit 1 unless the score is at least this good",
      numberBetween(-Number.MAX_VALUE, Number.MAX_VALUE),
    )
    .option("--junit <file>", "wait, and write JUnit XML: a case for the total and one per topic")
    .action(async (path: string, flags: Flags) => {
      const { minPass, minScore, junit } = flags;
      // A path that cannot be written fails before a slot is spent, and no older report is left to be believed.
      if (junit) writeReport(junit, junitOf(undefined, "No verdict was received."));
      const wait = flags.wait || [minPass, minScore, junit].some((flag) => flag !== undefined);
      const whyNot = (one: Submission) => shortfall(one, minPass) ?? scoreShortfall(one, minScore);
      if (await submitBatch(path, { ...flags, wait, shortfall: whyNot })) return;
      const submission = await upload(path, { ...flags, wait });
      report(flags, submission, describeSubmission);
      if (!isFinal(submission.status)) return;

      const why = whyNot(submission);
      if (junit) writeReport(junit, junitOf(submission, why));
      answerNo(why);
    });
