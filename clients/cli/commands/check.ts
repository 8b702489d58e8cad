import type { Submission } from "../../sdk/index.js";
import { withZip } from "../../sdk/submit.js";
import type { Define } from "../commands.js";
import { progress, report } from "../output.js";
import { connect, workerToken } from "../submitting/connect.js";
import { describeSubmission } from "../submitting/describe.js";
import { following } from "../submitting/follow.js";
import { answerNo, dryRunShortfall } from "../submitting/shortfall.js";
import { type UploadFlags, upload, withUploadFlags } from "../submitting/upload.js";

export const define: Define = (command) =>
  withUploadFlags(command)
    .option("--local", "run on this machine, with all output; free and unlimited")
    .action(async (path: string, flags: UploadFlags & { local?: boolean }) => {
      const submission = flags.local
        ? await checkHere(path, flags)
        : await upload(path, { ...flags, dryRun: true, wait: true });
      report(flags, submission, describeSubmission);
      answerNo(dryRunShortfall(submission));
    });

/** Nothing is uploaded. The result has the shape of a dry run's, with the id `local`. */
async function checkHere(path: string, flags: UploadFlags): Promise<Submission> {
  const client = await connect(flags);
  const terms = await client.localCheckTerms();
  const { checkLocally } = await import("../../check/local.js");
  const { startAssetOf } = await import("../../worker/assets.js");
  if (terms.validator_only.length > 0)
    progress(`The validator's ${terms.validator_only.join(", ")} are not available here.`);
  if (!terms.graded)
    progress("The owner's grader or harness stays on the validator, so nothing is graded here.");
  const onNoSandbox = (why: string): void =>
    progress(
      `${why}\nSo it runs without one. On the validator, its folder is read-only and there is no network.`,
    );

  const { report, checked } = await following(({ signal = new AbortController().signal, onProgress }) =>
    withZip(path, { ...flags, signal, onProgress }, (zip) =>
      checkLocally(zip, {
        terms,
        env: process.env,
        signal,
        onNoSandbox,
        onProgress: progress,
        image: () => client.image(signal),
        start: () => startAssetOf(client, workerToken(), signal),
      }),
    ),
  );
  const heading = { submission_id: "local", dry_run: true, created_at: new Date().toISOString() };
  return checked
    ? { ...heading, status: "checked", ...checked, feedback: report.full }
    : { ...heading, status: "invalid", reason: report.full };
}
