/** What a harness wrote to `$HOLDOUT_RESULTS`: JSON lines, or JUnit XML. */
import { z } from "zod";
import { readInside } from "../../deliverable/files.js";
import { Refusal } from "../../support/refusal.js";
import { MB } from "../batch/batch.js";
import { finiteMetrics } from "../graders/grader.js";
import type { Metrics } from "../outcome.js";

export interface Entry {
  id: string;
  /** Other ids that an owner may have given this test. */
  aliases: string[];
  topic?: string;
  status: "passed" | "failed" | "skipped";
  metrics: Metrics;
  message?: string;
}

export const REPORT_MB = 64;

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
  if (!text.trimStart().startsWith("<"))
    return text.split("\n").flatMap((line) => orNothing(() => fromLine(line)));
  const { readJunit } = await import("./junit.js");
  return orNothing(() =>
    readJunit(text).map(({ id, name, group, status, seconds, message }) => ({
      id,
      aliases: [dotted(id), name],
      topic: group,
      status,
      metrics: finiteMetrics({ correct: Number(status === "passed"), seconds }),
      message,
    })),
  );
}

function fromLine(line: string): Entry[] {
  if (!line.trimStart().startsWith("{")) return [];
  const { id, status, metrics, output } = Line.parse(JSON.parse(line));
  const message = typeof output === "string" ? output : JSON.stringify(output);
  const passed = status === "ok";
  return [
    {
      id: String(id),
      aliases: [],
      status: passed ? "passed" : "failed",
      metrics: finiteMetrics(metrics),
      message,
    },
  ];
}

function orNothing(read: () => Entry[]): Entry[] {
  try {
    return read();
  } catch {
    return [];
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
