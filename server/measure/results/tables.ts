/**
 * How results are stored. A row for each test would take longer to write than most tests take to
 * run, so they are packed in chunks, beside running totals. Results arrive in random order; each
 * chunk keeps to one block of positions, so that a page in the benchmark's order reads few of them.
 */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { type Db, transactional } from "../../support/database.js";
import type { Metrics, Outcome, TestResult } from "../outcome.js";
import { outputTable } from "./outputs.js";
import type { StoredResult } from "./schemas.js";
import { type Count, type Mean, type Totals, totalsOf } from "./totals.js";

/** Part of the stored format. */
export const BLOCK_TESTS = 8192;
export const blockOf = (position: number): number => Math.floor(position / BLOCK_TESTS);

const TABLES = ["result_chunks", "result_counts", "result_means", "result_outputs"];

type Packed = [
  position: number,
  id: string,
  topic: string | null,
  outcome: Outcome,
  metrics: Metrics,
  answer?: string,
];
const pack = ({ position, id, topic, outcome, metrics, answer }: TestResult): Packed =>
  answer === undefined
    ? [position, id, topic ?? null, outcome, metrics]
    : [position, id, topic ?? null, outcome, metrics, answer];

/** By index, since destructuring 100,000 rows takes as long as parsing them. */
const unpack = (layer: string, json: Buffer): StoredResult[] =>
  (JSON.parse(json.toString()) as Packed[]).map((row) => ({
    layer,
    position: row[0],
    id: row[1],
    topic: row[2],
    outcome: row[3],
    metrics: row[4],
    answer: row[5],
  }));

export function resultTables(db: Db) {
  const inLayer = "WHERE measurement = ? AND layer = ?";
  const insertChunk = db.prepare("INSERT INTO result_chunks VALUES (?, ?, ?, ?)");
  const putCount = db.prepare("INSERT OR REPLACE INTO result_counts VALUES (?, ?, @topic, @outcome, @count)");
  const putMean = db.prepare("INSERT OR REPLACE INTO result_means VALUES (?, ?, @name, @mean, @count)");
  const outputs = outputTable(db);
  const selectChunks = db.prepare(`SELECT results FROM result_chunks ${inLayer} AND block = ?`).pluck();
  const selectCounts = db.prepare(`SELECT topic, outcome, count FROM result_counts ${inLayer}`);
  const selectMeans = db.prepare(`SELECT name, mean, count FROM result_means ${inLayer}`);
  const selectOutcomes = db.prepare("SELECT DISTINCT outcome FROM result_counts WHERE measurement = ?");

  const totals = (key: string, layer: string): Totals =>
    totalsOf(selectCounts.all(key, layer) as Count[], selectMeans.all(key, layer) as Mean[]);

  function addChunks(key: string, layer: string, results: readonly TestResult[]): void {
    for (const [block, members] of groupBy(results, ({ position }) => blockOf(position))) {
      const packed = members.map(pack);
      insertChunk.run(key, layer, block, deflateRawSync(JSON.stringify(packed), { level: 1 }));
    }
  }

  function addTotals(key: string, layer: string, results: readonly TestResult[]): void {
    const sum = totals(key, layer);
    for (const result of results) sum.add(result);
    for (const count of sum.counts) putCount.run(key, layer, count);
    for (const mean of sum.means) putMean.run(key, layer, mean);
  }

  const chunksOf = (key: string, layer: string, block: number): Buffer[] =>
    selectChunks.all(key, layer, block) as Buffer[];

  /** Parses only a chunk that seems to hold the position. */
  function one(key: string, layer: string, position: number): StoredResult | undefined {
    for (const chunk of chunksOf(key, layer, blockOf(position))) {
      const json = inflateRawSync(chunk);
      const found =
        json.includes(`[${position},"`) && unpack(layer, json).find((result) => result.position === position);
      if (found) return found;
    }
    return undefined;
  }

  return {
    totals,
    outcomes: (key: string) => selectOutcomes.pluck().all(key) as Outcome[],
    add: transactional(db, (key: string, results: readonly TestResult[]): void => {
      for (const [layer, members] of groupBy(results, (result) => result.layer)) {
        addChunks(key, layer, members);
        addTotals(key, layer, members);
        outputs.add(key, layer, members);
      }
    }),
    /** In no order. */
    block: (key: string, layer: string, block: number): StoredResult[] =>
      ([] as StoredResult[]).concat(
        ...chunksOf(key, layer, block).map((chunk) => unpack(layer, inflateRawSync(chunk))),
      ),
    one,
    withOutput: outputs.withOutput.bind(outputs),
    answer: outputs.answer.bind(outputs),
    renameLayer: transactional(db, (key: string, from: string, to: string): void => {
      for (const table of TABLES) db.prepare(`UPDATE ${table} SET layer = ? ${inLayer}`).run(to, key, from);
    }),
    remove: transactional(db, (key: string, layer?: string): void => {
      const where = "WHERE measurement = ? AND layer = coalesce(?, layer)";
      for (const table of TABLES) db.prepare(`DELETE FROM ${table} ${where}`).run(key, layer ?? null);
    }),
  };
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
