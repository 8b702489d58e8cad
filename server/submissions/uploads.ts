/**
 * An upload is streamed to `incoming/`, hashed, synced and checked; then it is renamed into
 * `deliverables/`; then it is recorded; and only then acknowledged. A crash or a broken connection
 * before the record leaves the submission awaiting its upload, with its URL still good.
 */
import { createHash, randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { renameDurably, writeDurably } from "../../benchmark-store/durable-file.js";
import type { Benchmark } from "../benchmark/types.js";
import { checkChange } from "../deliverable/changes.js";
import { findPredictions } from "../deliverable/predictions.js";
import { checkZip } from "../deliverable/zip.js";
import {
  holdsPredictions,
  type PredictionsProject,
  predictionsFault,
} from "../measure/predictions/predictions.js";
import { MB } from "../support/bytes.js";
import { MINUTE_MS, timerMs } from "../support/clock.js";
import { requireDiskRoom } from "../support/disk.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import { kindOf } from "../task/kind.js";
import type { Layout } from "../task/layout.js";
import type { Limits } from "../task/sheet.js";
import type { Reservations } from "./reservations.js";
import type { UploadReceipt } from "./schemas.js";
import type { Submissions } from "./submissions.js";

export interface IncomingUpload {
  /** The size of the zip, where the request states it. */
  declaredBytes?: number;
  /** Called only once the URL has been found good. */
  open(): AsyncIterable<Buffer>;
  /** Destroyed when the upload takes too long, or a newer URL takes its place. */
  connection: Pick<Readable, "destroy">;
}

export interface Uploads {
  receive(token: string, upload: IncomingUpload): Promise<UploadReceipt>;
}

interface Dependencies {
  layout: Layout & PredictionsProject;
  submissions: Submissions;
  reservations: Reservations;
  limits: Limits;

  benchmark: Pick<Benchmark, "check">;
}

export function createUploads({
  layout,
  submissions,
  reservations,
  limits,

  benchmark,
}: Dependencies): Uploads {
  const underWay = new Map<string, { token: string; upload: IncomingUpload; done: Promise<unknown> }>();

  async function receive(token: string, upload: IncomingUpload): Promise<UploadReceipt> {
    const { submission_id: id } = reservations.holderOf(token);
    const earlier = underWay.get(id);
    if (earlier?.token === token) {
      throw new Refusal(
        "upload_in_progress",
        "Another upload to this URL is under way.",
        "Wait for it to end.",
      );
    }
    // The worker has asked for a new URL, so the upload to the old one is dead, noticed or not.
    earlier?.upload.connection.destroy();

    const letExpire = reservations.keepOpen(id);
    const deadline = setTimeout(
      () => upload.connection.destroy(),
      timerMs(limits.upload_minutes * MINUTE_MS),
    );
    const done = Promise.allSettled([earlier?.done]).then(() => store(id, token, upload));
    underWay.set(id, { token, upload, done });
    try {
      return await done;
    } finally {
      clearTimeout(deadline);
      letExpire();
      if (underWay.get(id)?.token === token) underWay.delete(id);
    }
  }

  async function store(id: string, token: string, upload: IncomingUpload): Promise<UploadReceipt> {
    benchmark.check();
    const draft = join(layout.incomingDir, `${randomUUID()}.zip`);
    const kept = submissions.zipPath({ submission_id: id });
    let excusable: Refusal | undefined;
    try {
      const sha256 = await download(upload, draft);
      excusable = await check(draft);
      if (excusable) throw excusable;
      await renameDurably(draft, kept);
      benchmark.check(); // again, since an upload may take an hour
      return { submission_id: id, status: reservations.accept(token, sha256).status, sha256 };
    } catch (error) {
      await Promise.all([draft, kept].map((path) => rm(path, { force: true })));
      throw isRefusal(error, "invalid", "too_large") ? invalidate(token, error, error === excusable) : error;
    }
  }

  /** Throws for a broken rule. A slip in a file of predictions tells nothing hidden, so it is returned, and is free. */
  async function check(zip: string): Promise<Refusal | undefined> {
    if (kindOf(layout.sheet.benchmark).takesChange) return checkChange(zip, limits).then(() => undefined);
    if (await holdsPredictions(layout, zip)) return predictionsFault(layout, zip);
    try {
      await checkZip(zip, limits);
      return undefined;
    } catch (error) {
      if (!(await findPredictions(zip, limits))) throw error;
      const message = "This task's inputs are hidden, so it takes no file of predictions.";
      return new Refusal("invalid", message, "Submit a program with a USAGE.md. Nothing was charged.");
    }
  }

  async function download(upload: IncomingUpload, path: string): Promise<string> {
    const { upload_mb } = limits;
    const requireWithinLimit = (bytes: number): void => {
      if (bytes <= upload_mb * MB) return;
      throw new Refusal(
        "too_large",
        `The zip is over the limit of ${upload_mb} MB.`,
        "Make it smaller, and submit again.",
      );
    };
    requireWithinLimit(upload.declaredBytes ?? 0);
    requireDiskRoom(layout.stateDir, upload.declaredBytes);

    const hash = createHash("sha256");
    async function* measured(): AsyncGenerator<Buffer> {
      let bytes = 0;
      for await (const chunk of upload.open()) {
        bytes += chunk.length;
        requireWithinLimit(bytes);
        requireDiskRoom(layout.stateDir); // other uploads may be taking the same room
        hash.update(chunk);
        yield chunk;
      }
    }
    await writeDurably(path, measured(), 0o600);
    return hash.digest("hex");
  }

  function invalidate(token: string, { code, message, hint }: Refusal, excused: boolean): Refusal {
    const { submission_id } = reservations.holderOf(token);
    const reason = `${message} ${hint}`;
    const { status } = submissions.finish(submission_id, { status: "invalid", reason, excused });
    return new Refusal(code, message, hint, { submission_id, status, reason });
  }

  return { receive };
}
