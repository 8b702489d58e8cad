/** What a harness wrote to `$HOLDOUT_RESULTS`: JSON lines, or JUnit XML. */
import { z } from "zod";
import { quoteNotFinite } from "../../../benchmark-store/json.js";
import { readInside } from "../../deliverable/files.js";
import { MB } from "../../support/bytes.js";
import { jsonIn } from "../../support/json.js";
import { Refusal } from "../../support/refusal.js";
import { pacer } from "../../support/turns.js";
import { finiteMetrics } from "../graders/grader.js";
import type { Metrics } from "../outcome.js";

export interface Entry {
  id: string;
  /** Other ids that an owner may have given this test. */
  aliases: string[];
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
const MOST_PARTS = 500_000;

const Line = z.object({
  id: z.union([z.string(), z.number()]),
  status: z.unknown().optional(),
  metrics: z.unknown().optional(),
  output: z.unknown().optional(),
});

/** Under `shared` the deliverable can write there too, so nothing about the file is taken on trust. */
export async function readReport(dir: string, name: string): Promise<Entry[]> {
  try {
    const { bytes } = await readInside(dir, name, { length: REPORT_MB * MB });
    return await parseReport(new TextDecoder().decode(bytes));
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

/** Whatever cannot be read reports nothing, and a test that is not reported has failed. */
async function parseReport(text: string): Promise<Entry[]> {
  if (text.trimStart().startsWith("<"))
    return text.split("<", MOST_PARTS).length < MOST_PARTS ? fromJunit(text) : [];
  const pace = pacer();
  const entries: Entry[] = [];
  for (const line of text.split("\n", MOST_PARTS)) {
    entries.push(...fromLine(line));
    await pace();
  }
  return entries;
}

async function fromJunit(xml: string): Promise<Entry[]> {
  const { readJunit } = await import("./junit.js");
  return readJunit(xml).map(({ id, name, group, status, seconds, message }) => ({
    id,
    aliases: [dotted(id), name],
    topic: group,
    status,
    metrics: finiteMetrics({ correct: Number(status === "passed"), seconds }),
    trace: message,
  }));
}

function fromLine(json: string): Entry[] {
  if (!json.includes('"id"')) return [];
  const line = Line.safeParse(jsonIn(json) ?? jsonIn(quoteNotFinite(json))).data;
  if (!line) return [];
  const { id, output } = line;
  const metrics = finiteMetrics(line.metrics);
  const status = line.status === "ok" ? "passed" : "failed";
  const text = typeof output === "string" ? output : tryStringify(output);
  return [{ id: String(id), aliases: [], status, metrics, output: text, trace: faultOf(line, metrics) }];
}

/** Without this, a slip in the harness would look like a deliverable that is always wrong. */
function faultOf({ status, metrics: written }: z.infer<typeof Line>, metrics: Metrics): string | undefined {
  if (status === "failed") return undefined;
  if (status !== "ok") return 'The harness gave a status that is neither "ok" nor "failed".';
  const count = Object.keys(metrics).length;
  return count > 0 && count === Object.keys(written as object).length
    ? undefined
    : 'The harness gave no metric, or one that is not a finite number. One such as true or "1" never passes.';
}

/** An answer can be nested deeper than can be written out again. */
function tryStringify(output: unknown): string | undefined {
  try {
    return JSON.stringify(output);
  } catch {
    return undefined;
  }
}

/** pytest writes `tests/test_a.py::TestB::test_c` as the class `tests.test_a.TestB` and the name `test_c`. */
const dotted = (id: string): string => id.replace(/\.py::|::|\//g, ".");

/** Finds a test's entry. Where it has several, one that did not pass stands. */
export function indexReport(entries: readonly Entry[]): (id: string) => Entry | undefined {
  const [byId, byAlias] = [new Map<string, Entry>(), new Map<string, Entry>()];
  const add = (index: Map<string, Entry>, key: string, entry: Entry): void => {
    const earlier = index.get(key);
    if (!earlier || (earlier.status === "passed" && entry.status !== "passed")) index.set(key, entry);
  };
  for (const entry of entries) {
    add(byId, entry.id, entry);
    for (const alias of entry.aliases) add(byAlias, alias, entry);
  }
  return (id) => byId.get(id) ?? byAlias.get(id) ?? byAlias.get(dotted(id));
}
