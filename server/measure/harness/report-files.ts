/** From a report's files to its entries. A large one is read in the reader's process. */
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { valueText } from "../../../benchmark-store/test.js";
import { listFiles, readInside } from "../../deliverable/files.js";
import { MB } from "../../support/bytes.js";
import { Refusal } from "../../support/refusal.js";
import { truncate } from "../../support/text.js";
import { parseReply, type ReplyLine } from "../batch/reply.js";
import { slices } from "../batch/retry.js";
import { finiteMetrics } from "../graders/grader.js";
import { KEPT_CHARACTERS, type Metrics } from "../outcome.js";
import type { JunitCase } from "./junit.js";

export interface Entry {
  id: string;
  /** From JUnit: its id with its file in front, if the report names one, and without. `id` is one of them. */
  fullId?: string;
  shortId?: string;
  /** From JUnit: its own name, without its class. */
  name?: string;
  topic?: string;
  status: "passed" | "failed" | "skipped";
  metrics: Metrics;
  /** What the deliverable answered. */
  output?: string;
  /** Why a suite failed it, or what is wrong with its line. This may quote the suite, so no worker may read it. */
  trace?: string;
}

export const REPORT_MB = 64;
/** Lines or tags. Each takes far more memory once read than it does in the file. */
const MAX_PARTS = 500_000;
const MAX_FILES = 20_000;
const PAGE_ENTRIES = 2000;

/** The entries as JSON, in pages that are each quick to take in. */
export const reportPages = async (...report: Parameters<typeof reportEntries>): Promise<string[]> =>
  slices(await reportEntries(...report), PAGE_ENTRIES).map((page) => JSON.stringify(page));

/** Whatever cannot be read reports nothing, and a test that is not reported has failed. */
export async function reportEntries(dir: string, name: string, runFailed: boolean): Promise<Entry[]> {
  const lines: Entry[][] = [];
  const cases: JunitCase[][] = [];
  let partsLeft = MAX_PARTS;
  for await (const text of reportTexts(dir, name)) {
    const isXml = text.trimStart().startsWith("<");
    const parts = text.split(isXml ? "<" : "\n", partsLeft);
    partsLeft -= parts.length;
    if (!isXml) lines.push(parts.flatMap(fromLine));
    else if (partsLeft > 0) cases.push((await import("./junit.js")).readJunit(text, runFailed));
  }
  return [...lines.flat(), ...fromCases(cases.flat())];
}

/** The file, or each .xml and .jsonl file in the folder. A deliverable may have written them. */
async function* reportTexts(dir: string, name: string): AsyncGenerator<string> {
  const isFolder = (await lstat(join(dir, name)).catch(() => undefined))?.isDirectory();
  let [filesLeft, bytesLeft] = [MAX_FILES, REPORT_MB * MB];
  for await (const { path } of isFolder ? listFiles(dir, `${name}/`) : [{ path: name }]) {
    if (filesLeft-- === 0) return;
    if (isFolder && !/\.(xml|jsonl)$/i.test(path)) continue;
    try {
      const { bytes } = await readInside(dir, path, { length: bytesLeft });
      bytesLeft -= bytes.length;
      yield new TextDecoder().decode(bytes);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
}

/** An id starts with its file only where two files share it, but either spelling finds the test. */
function fromCases(cases: JunitCase[]): Entry[] {
  const firstFile = new Map<string, string | undefined>();
  const inSeveral = new Set<string>();
  for (const { id, file } of cases) {
    if (!firstFile.has(id)) firstFile.set(id, file);
    else if (firstFile.get(id) !== file) inSeveral.add(id);
  }
  return cases.map(({ id, name, file, group, status, seconds, message }) => {
    const withFile = file ? `${file}::${id}` : id;
    return {
      id: inSeveral.has(id) ? withFile : id,
      fullId: withFile,
      shortId: id,
      name,
      topic: group,
      status,
      metrics: finiteMetrics({ correct: Number(status === "passed"), seconds }),
      trace: truncate(message, KEPT_CHARACTERS),
    };
  });
}

function fromLine(json: string): Entry[] {
  const line = parseReply(json);
  if (typeof line?.id !== "string" && typeof line?.id !== "number") return [];
  const metrics = finiteMetrics(line.metrics);
  const status = line.status === "ok" ? "passed" : "failed";
  const output = line.output && truncate(valueText(line.output), KEPT_CHARACTERS);
  return [{ id: String(line.id), status, metrics, output, trace: faultOf(line, metrics) }];
}

/** Without this, a slip in the harness would look like a deliverable that is always wrong. */
function faultOf({ status, metrics: written }: ReplyLine, metrics: Metrics): string | undefined {
  if (status === "failed") return undefined;
  if (status !== "ok") return 'The harness gave a status that is neither "ok" nor "failed".';
  const count = Object.keys(metrics).length;
  return count > 0 && count === Object.keys(written as object).length
    ? undefined
    : 'The harness gave no metric, or one that is not a finite number. One such as true or "1" never passes.';
}
