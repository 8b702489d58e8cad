/** What a harness wrote to `$HOLDOUT_RESULTS`: JSON lines or JUnit XML, in one file or a folder of them. */
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { pacer } from "../../support/turns.js";
import { inReader } from "../reader/reader.js";
import { SHORT_TEXT } from "../reader/size.js";
import { type Entry, reportEntries } from "./report-files.js";

export type { Entry };

export interface Report {
  entries: Entry[];
  /** By an id that `entries` gave it, in this run or another. Of several, one that did not pass stands. */
  find: (id: string) => Entry | undefined;
  /** Also by an id that an owner may have written: its name alone, or pytest's own id. */
  findLoosely: (id: string) => Entry | undefined;
}

/**
 * Reads the file or folder `name` in `dir`. Under `shared` the deliverable can write there too, so nothing
 * about it is taken on trust. `runFailed` says that the command which wrote it did not exit with 0.
 */
export async function readReport(dir: string, name: string, runFailed = false): Promise<Report> {
  const stats = await lstat(join(dir, name)).catch(() => undefined);
  if (!stats) return reportOf([]);
  if (stats.isFile() && stats.size <= SHORT_TEXT) return reportOf(await reportEntries(dir, name, runFailed));
  const pace = pacer();
  const entries: Entry[] = [];
  for (const page of (await inReader("reportPages", dir, name, runFailed)) ?? []) {
    entries.push(...(JSON.parse(page) as Entry[]));
    await pace();
  }
  return reportOf(entries);
}

/** pytest writes `tests/test_a.py::TestB::test_c` as the class `tests.test_a.TestB` and the name `test_c`. */
const dotted = (id: string): string => id.replace(/\.py::|::|\//g, ".");

/** One large Map holds up the server each time it grows, so the keys are spread over many small ones. */
const SHARDS = 64;

function createIndex() {
  const shards: Map<string, Entry>[] = [];
  const shardOf = (key: string): Map<string, Entry> => (shards[crc32(key) % SHARDS] ??= new Map());
  return {
    get: (key: string): Entry | undefined => shardOf(key).get(key),
    add(key: string | undefined, entry: Entry): void {
      if (key === undefined) return;
      const shard = shardOf(key);
      const earlier = shard.get(key);
      if (!earlier || (earlier.status === "passed" && entry.status !== "passed")) shard.set(key, entry);
    },
  };
}

export async function reportOf(entries: Entry[]): Promise<Report> {
  const [byId, byAlias] = [createIndex(), createIndex()];
  const pace = pacer();
  for (const entry of entries) {
    for (const id of [entry.shortId ?? entry.id, entry.fullId]) byId.add(id, entry);
    for (const alias of [entry.shortId && dotted(entry.shortId), entry.name]) byAlias.add(alias, entry);
    await pace();
  }
  return {
    entries,
    find: (id) => byId.get(id),
    findLoosely: (id) => byId.get(id) ?? byAlias.get(id) ?? byAlias.get(dotted(id)),
  };
}
