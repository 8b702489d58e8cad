import type { Define } from "../commands.js";
import { report } from "../output.js";
import { describeSubmission } from "../submitting/describe.js";
import { answerNo, dryRunShortfall } from "../submitting/gate.js";
import { type UploadFlags, upload, withUploadFlags } from "../submitting/upload.js";

export const define: Define = (command) =>
  withUploadFlags(command).action(async (path: string, flags: UploadFlags) => {
    const submission = await upload(path, { ...flags, dryRun: true, wait: true });
    report(flags, submission, describeSubmission);
    answerNo(dryRunShortfall(submission));
  });
