/** What `check` and `submit` share. */
import type { Command } from "commander";
import type { Submission, SubmitOptions } from "../../sdk/index.js";
import { repeated } from "../options.js";
import { type ClientFlags, connect, RETRY_FLAG, withClientFlags } from "./connect.js";
import { following } from "./follow.js";

export interface UploadFlags
  extends ClientFlags,
    Pick<SubmitOptions, "note" | "include" | "idempotencyKey"> {}

export const withUploadFlags = (command: Command): Command =>
  withClientFlags(command)
    .argument("<path>", "a zip, a folder to pack, one source file, or in a repository task a patch")
    .option("--note <text>", "what changed, for the record")
    .option("--include <glob>", "also pack what .gitignore names and this matches (repeatable)", repeated)
    .option(...RETRY_FLAG);

export async function upload(
  path: string,
  flags: UploadFlags & { dryRun?: boolean; wait?: boolean },
): Promise<Submission> {
  const client = await connect(flags);
  return following(async (options) => {
    const submission = await client.submit(path, { ...flags, ...options });
    return flags.wait ? client.wait(submission.submission_id, options) : submission;
  });
}
