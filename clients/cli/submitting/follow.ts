/** Sees a submission through: progress on stderr, and a way back to it if the command ends early. */
import type { LeftOut } from "../../../server/deliverable/select.js";
import { KB, MB } from "../../../server/support/bytes.js";
import { Refusal } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import type { Progress, WaitOptions } from "../../sdk/index.js";
import { untilInterrupted } from "../options.js";
import { progress } from "../output.js";

const MAX_LISTED = 20;
const BLOCKED = ", but the service is blocked: nothing goes on until its owner has put that right";
const CLEAR_LINE = "\r\x1b[K";

const WHY_LEFT_OUT: Record<LeftOut["why"], string> = {
  private: "never packed",
  ignored: "named by .gitignore; --include GLOB packs it",
  special: "not a regular file",
};

export async function following<Result>(work: (options: WaitOptions) => Promise<Result>): Promise<Result> {
  const signal = untilInterrupted();
  const { isTTY } = process.stderr;
  let lastLine = "";
  let id: string | undefined;

  function onProgress(event: Progress): void {
    if (event.stage === "uploading") id = event.submissionId;
    if (event.stage === "waiting") id = event.submission.submission_id;
    const line = lineFor(event);
    if (line !== lastLine) {
      if (isTTY) process.stderr.write(CLEAR_LINE);
      progress(line);
    }
    lastLine = line;
    if (isTTY && event.stage === "uploading") {
      process.stderr.write(`${CLEAR_LINE}${Math.floor((100 * event.sentBytes) / event.totalBytes)}%`);
    }
  }

  try {
    return await work({ signal, onProgress });
  } catch (error) {
    const wayBack = id && `See where it stands with \`holdout status ${id} --wait\`.`;
    if (signal.aborted) throw new Refusal("unreachable", "Interrupted.", wayBack ?? "Run it again.");
    if (!(wayBack && error instanceof Refusal)) throw error;
    throw new Refusal(error.code, error.message, `${error.hint} ${wayBack}`);
  } finally {
    if (isTTY) process.stderr.write(CLEAR_LINE);
  }
}

function lineFor(event: Progress): string {
  switch (event.stage) {
    case "packing":
      return "Packing";
    case "packed":
      return [`Packed ${plural(event.files, "file")}`, ...leftOutLines(event.leftOut)].join("\n");
    case "uploading":
      return `Uploading ${event.submissionId} (${sizeOf(event.totalBytes)})`;
    case "repeated":
      return `This idempotency key already names ${event.submissionId}, so nothing was uploaded`;
    case "waiting":
      return `${event.submission.submission_id} is ${event.submission.status}${event.blocked ? BLOCKED : ""}`;
    case "retrying":
      return `${event.refusal.message} Trying again.`;
  }
}

/** The shallowest come first, because they say the most. */
function leftOutLines(leftOut: LeftOut[]): string[] {
  const depth = ({ path }: LeftOut): number => path.slice(0, -1).split("/").length;
  const listed = leftOut.toSorted((a, b) => depth(a) - depth(b)).slice(0, MAX_LISTED);
  const lines = listed.map(({ path, why }) => `  left out ${path} (${WHY_LEFT_OUT[why]})`);
  return leftOut.length > listed.length ? [...lines, `  and ${leftOut.length - listed.length} more`] : lines;
}

const sizeOf = (bytes: number): string =>
  bytes < MB ? `${Math.ceil(bytes / KB)} KB` : `${(bytes / MB).toFixed(1)} MB`;
