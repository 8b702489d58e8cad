/**
 * Submits one deliverable to each of many tasks. An idempotency key is made from each one's digest, so running
 * the command again goes on where it stopped, and spends budget only on what has changed.
 */

import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256OfFile } from "../../../server/support/digest.js";
import { isFolder, withTempDir } from "../../../server/support/paths.js";
import { isRefusal, Refusal } from "../../../server/support/refusal.js";
import { plural, truncate } from "../../../server/support/text.js";
import { type Client, isFinal, type Submission, type TaskList } from "../../sdk/index.js";
import { withZip } from "../../sdk/submit.js";
import { untilInterrupted } from "../options.js";
import { progress, report, table } from "../output.js";
import { type BatchItem, entriesOf, readPatches } from "./batch.js";
import { connect } from "./connect.js";
import { headline } from "./describe.js";
import { answerNo } from "./shortfall.js";
import { allTasks } from "./tasks.js";
import type { UploadFlags } from "./upload.js";

interface Flags extends UploadFlags {
  wait?: boolean;
  junit?: string;
  /** Why a final submission's answer is no. */
  shortfall: (submission: Submission) => string | undefined;
}

interface Row {
  task: string;
  submission?: Submission;
  /** Why it was not submitted. */
  skipped?: string;
}

const resultOf = ({ submission, skipped }: Row): string =>
  submission ? headline(submission) : `skipped: ${skipped}`;

/** Gives false, having submitted nothing, if `path` is one task's deliverable. */
export async function submitBatch(path: string, flags: Flags): Promise<boolean> {
  const only = flags.task ?? (process.env.HOLDOUT_TASK || undefined);
  const patches = readPatches(path);
  if (!patches && (only || !isFolder(path) || existsSync(join(path, "USAGE.md")))) return false;
  const client = await connect(flags);
  // A validator that does not answer is waited for by the submission that follows.
  const tasks = await allTasks(client).catch((error: unknown) =>
    patches ? Promise.reject(error as Error) : [],
  );
  if (!patches && tasks.length < 2) return false;

  const names = new Set(tasks.map(({ name }) => name));
  const items = (patches ?? entriesOf(path, names)).filter(({ task }) => task === (only ?? task));
  if (!items.some(({ task }) => names.has(task))) {
    const hint =
      "`holdout task` lists the tasks. Name each deliverable after its task, or give --task for one.";
    throw new Refusal(
      "bad_input",
      `Nothing in ${path} is named after ${only ?? "a task that you may use"}.`,
      hint,
    );
  }
  if (flags.junit) throw new Refusal("bad_input", "--junit reports on one task.", "Use --json for many.");

  const rows = await submitAll(client, items, tasks, flags);

  report(flags, { tasks: rows }, () => table(rows.map((row) => ({ task: row.task, result: resultOf(row) }))));
  const short = rows.filter(
    ({ submission }) => !submission || (isFinal(submission.status) && flags.shortfall(submission)),
  );
  answerNo(
    short.length > 0
      ? `${short.length} of ${plural(rows.length, "task")} fell short or were skipped: ${truncate(short.map(({ task }) => task).join(", "), 200)}\n` +
          "For the reasons: holdout status ID --task NAME"
      : undefined,
  );
  return true;
}

/** In the collection's order, since a task may be locked until those before it are finished. */
async function submitAll(
  client: Client,
  items: BatchItem[],
  tasks: TaskList["tasks"],
  flags: Flags,
): Promise<Row[]> {
  const signal = untilInterrupted();
  const places = new Map(tasks.map(({ name }, at) => [name, at]));
  const rows: Row[] = [];
  const tell = (row: Row, at: number): void =>
    progress(`[${at + 1}/${items.length}] ${row.task}: ${resultOf(row)}`);

  async function waitForAll(): Promise<void> {
    for (const [at, row] of rows.entries()) {
      if (!row.submission || isFinal(row.submission.status)) continue;
      row.submission = await client.forTask(row.task).wait(row.submission.submission_id, { signal });
      tell(row, at);
    }
  }

  async function rowFor(item: BatchItem): Promise<Row> {
    const { task } = item;
    if (!places.has(task)) return { task, skipped: "There is no such task." };
    if ("patch" in item && !item.patch.trim()) return { task, skipped: "Its patch is empty." };
    const send = () => submitOne(client.forTask(task), item, { ...flags, signal });
    try {
      const submission = await send().catch((error: unknown) => {
        if (!isRefusal(error, "task_locked")) throw error;
        return waitForAll().then(send);
      });
      return { task, submission };
    } catch (error) {
      if (!(error instanceof Refusal) || ["unreachable", "unauthorized"].includes(error.code)) throw error;
      return { task, skipped: error.message };
    }
  }

  try {
    for (const item of items.toSorted((a, b) => (places.get(a.task) ?? -1) - (places.get(b.task) ?? -1)))
      tell(rows[rows.push(await rowFor(item)) - 1] as Row, rows.length - 1);
    if (flags.wait) await waitForAll();
    return rows;
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new Refusal(
      "unreachable",
      "Interrupted.",
      "Run it again: what was submitted is not charged twice.",
    );
  }
}

async function submitOne(
  client: Client,
  item: BatchItem,
  flags: Flags & { signal: AbortSignal },
): Promise<Submission> {
  if ("patch" in item) {
    return withTempDir("patch", async (scratch) => {
      const path = join(scratch, "model.patch");
      await writeFile(path, item.patch.endsWith("\n") ? item.patch : `${item.patch}\n`);
      return submitOne(client, { task: item.task, note: item.note, path }, flags);
    });
  }
  const { include, signal, note = item.note } = flags;
  return withZip(item.path, { include }, async (zip) => {
    const key = `${flags.idempotencyKey ?? "batch"}:${await sha256OfFile(zip)}`;
    // An earlier try that expired or failed has no result, so it takes the next key.
    for (let attempt = 1; ; attempt++) {
      let isRepeat = false;
      const submission = await client.submit(zip, {
        note,
        signal,
        idempotencyKey: `${key}:${attempt}`,
        onProgress: ({ stage }) => void (isRepeat ||= stage === "repeated"),
      });
      if (!isRepeat || !["expired", "failed"].includes(submission.status)) return submission;
    }
  });
}
