/**
 * Submitting is reserve, upload, query. The reservation carries an idempotency key, so after any
 * failure we reserve again and the server says where things stand: a new URL if the upload never
 * arrived, none if it did. A restart at any moment therefore costs no second slot.
 */

import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { LeftOut } from "../../server/deliverable/select.js";
import type { Submission } from "../../server/submissions/schemas.js";
import { isFinal } from "../../server/submissions/status.js";
import { MB } from "../../server/support/bytes.js";
import { withTempDir } from "../../server/support/paths.js";
import { isRefusal, Refusal, type RefusalCode } from "../../server/support/refusal.js";
import { unreadable } from "../../server/support/text.js";
import type { Api } from "./api.js";
import { send } from "./http.js";
import type { Retry } from "./retry.js";

export type Progress =
  | { stage: "packing" }
  | { stage: "packed"; files: number; leftOut: LeftOut[] }
  | { stage: "uploading"; submissionId: string; sentBytes: number; totalBytes: number }
  /** The idempotency key named an earlier submission, so nothing was uploaded. */
  | { stage: "repeated"; submissionId: string }
  /** While the service is `blocked`, no review goes on. */
  | { stage: "waiting"; submission: Submission; blocked: boolean }
  | { stage: "retrying"; refusal: Refusal };

export interface WaitOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface SubmitOptions extends WaitOptions {
  note?: string;
  dryRun?: boolean;
  /** Repeating a key, even from another process, gives the same submission. */
  idempotencyKey?: string;
  /** Globs for what to pack from a folder although a .gitignore names it. */
  include?: readonly string[];
}

export interface SubmitConnection {
  api: Api;
  retry: Retry;
}

/** After these the submission's own status is the answer. */
const ENDS_SUBMISSION: RefusalCode[] = ["invalid", "too_large", "upload_expired"];
const LONGEST_WAIT_SECONDS = 50;
const CANCEL_TIMEOUT_MS = 2000;

export const submit = (
  connection: SubmitConnection,
  path: string,
  options: SubmitOptions,
): Promise<Submission> => withZip(path, options, (zip) => submitZip(connection, zip, options));

/** Gives `use` the zip at `path`, or one that is packed from the folder or source file there. A patch goes as it is. */
export async function withZip<Result>(
  path: string,
  options: SubmitOptions,
  use: (zip: string) => Promise<Result>,
): Promise<Result> {
  const stats = await access(path, constants.R_OK)
    .then(() => stat(path))
    .catch((error: unknown) => Promise.reject(unreadable(path, error)));
  if (stats.isFile() && (await goesAsItIs(path))) return use(path);
  if (!stats.isFile() && !stats.isDirectory())
    throw new Refusal("bad_input", `${path} is not a file or a folder.`, "Check the path.");

  options.onProgress?.({ stage: "packing" });
  const { packFolder, packSourceFile } = await import("../../server/deliverable/pack.js");
  return withTempDir("pack", async (scratch) => {
    const zip = join(scratch, "deliverable.zip");
    const packed = await (stats.isFile() ? packSourceFile(path, zip) : packFolder(path, zip, options));
    options.onProgress?.({ stage: "packed", ...packed });
    return use(zip);
  });
}

/** A zip or a patch is known by its ending, or else by how it starts. */
async function goesAsItIs(path: string): Promise<boolean> {
  if (/\.(zip|patch|diff)$/i.test(path)) return true;
  if (/\.xlsx$/i.test(path)) return false; // a workbook of predictions starts as a zip does
  const start = await buffer(createReadStream(path, { end: 15 }));
  return /^(PK\p{Cc}|diff -|--- |From [0-9a-f]{7}|Index: )/u.test(start.toString("latin1"));
}

async function submitZip(
  connection: SubmitConnection,
  zip: string,
  options: SubmitOptions,
): Promise<Submission> {
  const { api, retry } = connection;
  const { note, dryRun, idempotencyKey, signal, onProgress } = options;
  const request = { note, dry_run: dryRun, idempotency_key: idempotencyKey ?? randomUUID() };
  let reserved: string | undefined;

  async function reserveAndUpload(): Promise<string> {
    const { submission_id: submissionId, upload_url } = await api.reserve(request, signal);
    if (!upload_url && !reserved) onProgress?.({ stage: "repeated", submissionId });
    reserved = submissionId;
    if (upload_url) await upload(zip, upload_url, submissionId, options);
    return submissionId;
  }

  try {
    const id = await retry(reserveAndUpload, retryOptions(options));
    return (await look(connection, id, 0, options)).submission;
  } catch (error) {
    // Nobody can come back to a key that we made up, so its slot is freed rather than left to expire.
    if (reserved && !idempotencyKey) {
      await api
        .cancel(reserved, AbortSignal.timeout(CANCEL_TIMEOUT_MS), { unlessUploaded: true })
        .catch(() => {});
    }
    throw error;
  }
}

async function upload(zip: string, url: string, submissionId: string, options: WaitOptions): Promise<void> {
  const { signal, onProgress } = options;
  const { size: totalBytes } = await stat(zip);
  const body = createReadStream(zip, { highWaterMark: MB }).pause();
  body.on("data", () =>
    onProgress?.({ stage: "uploading", submissionId, sentBytes: body.bytesRead, totalBytes }),
  );
  const headers = { "content-type": "application/zip", "content-length": totalBytes };
  try {
    await send({ method: "PUT", url: new URL(url), headers, body, signal });
  } catch (error) {
    // The URL was replaced by another run with our key, or spent by an upload whose reply we lost.
    if (isRefusal(error, "not_found")) throw new Refusal("upload_in_progress", error.message, error.hint);
    if (!isRefusal(error, ...ENDS_SUBMISSION)) throw error;
  }
}

export async function wait(
  connection: SubmitConnection,
  id: string,
  options: WaitOptions,
): Promise<Submission> {
  for (let seconds = 0; ; ) {
    const { submission, blocked } = await look(connection, id, seconds, options);
    if (isFinal(submission.status)) return submission;
    options.onProgress?.({ stage: "waiting", submission, blocked });
    // A waiting query returns early only for a final status, so the start of the review is looked for.
    seconds = submission.status === "queued" ? 5 : LONGEST_WAIT_SECONDS;
  }
}

async function look(
  { api, retry }: SubmitConnection,
  id: string,
  seconds: number,
  options: WaitOptions,
): Promise<{ submission: Submission; blocked: boolean }> {
  const query = () => api.query({ submission_id: id, wait_seconds: seconds }, options.signal);
  const { submission, service } = await retry(query, retryOptions(options));
  return { submission: submission as Submission, blocked: service.state === "blocked" };
}

const retryOptions = ({ signal, onProgress }: WaitOptions) => ({
  signal,
  onRetry: (refusal: Refusal) => onProgress?.({ stage: "retrying", refusal }),
});
