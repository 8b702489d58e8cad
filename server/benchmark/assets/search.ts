/** Reads a file, whatever is zipped, tarred or gzipped inside it, and the rows of workbooks and Parquet. */
import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { withArchive } from "../../deliverable/archive.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { remove } from "../../support/paths.js";
import { isSystemError, messageOf } from "../../support/refusal.js";
import { pacer } from "../../support/turns.js";
import type { CopySearch } from "../leaks/copies.js";
import { isBinary } from "../leaks/secrets.js";

const MAX_NESTING = 5;
const ANY_ZIP = { files: 10_000_000, unpacked_mb: Number.POSITIVE_INFINITY };

type Chunks = AsyncIterable<Uint8Array>;

const isGzip = (start: Buffer): boolean => start.toString("hex", 0, 3) === "1f8b08";
const isZip = (start: Buffer): boolean => start.toString("latin1", 0, 4) === "PK\x03\x04";
const isTar = (start: Buffer): boolean => start.toString("latin1", 257, 262) === "ustar";
const isParquet = (start: Buffer): boolean => start.toString("latin1", 0, 4) === "PAR1";

/** Where a stream lies within the file. */
interface Place {
  /** Such as `data.zip/labels.csv`. Empty for the file itself. */
  member: string;
  depth: number;
}

const inside = ({ member, depth }: Place, name: string): Place => ({
  member: posix.join(member, name),
  depth,
});

/**
 * Gives why it could not all be searched, if so. One search takes all the members, so that a folder of
 * short tests is found as a file of them is. An archive inside another is unpacked in `scratchDir`.
 */
export async function searchFile(
  file: string,
  search: CopySearch,
  scratchDir: string,
): Promise<string | undefined> {
  const dir = await mkdtemp(join(scratchDir, "search-"));
  const pace = pacer();

  const formats = [
    [isGzip, inGzip],
    [isZip, inZip],
    [isTar, inTar],
    [isParquet, inParquet],
  ] as const;

  async function inStream(chunks: Chunks, { member, depth }: Place, path?: string): Promise<void> {
    const { start, all } = await peek(chunks);
    const [, open] = formats.find(([isIt]) => isIt(start)) ?? [];
    if (!open) return search.read(member, all);
    if (depth >= MAX_NESTING) throw new Error(`its archives nest over ${MAX_NESTING} deep`);
    const stored = path ?? join(dir, String(depth));
    if (!path) await pipeline(all, createWriteStream(stored));
    try {
      await open(stored, { member, depth: depth + 1 });
    } catch (error) {
      // A reader names the scratch copy, which means nothing to the owner.
      if (error instanceof Error)
        error.message = error.message.replace(`${stored}: `, member && `${member}: `);
      throw error;
    }
  }

  async function inGzip(path: string, place: Place): Promise<void> {
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES, finishFlush: constants.Z_SYNC_FLUSH });
    return inStream(chunksOf(path).compose(gunzip), place);
  }

  function inZip(path: string, place: Place): Promise<void> {
    return withArchive(path, ANY_ZIP, pace, async (archive) => {
      const isWorkbook = archive.entries.some(({ name }) => name === "xl/workbook.xml");
      if (isWorkbook) await inWorkbook(path, place);
      for (const entry of archive.entries) {
        if (isWorkbook && entry.name.startsWith("xl/worksheets/")) continue;
        await inStream(archive.content(entry), inside(place, entry.name));
      }
    });
  }

  async function inWorkbook(path: string, place: Place): Promise<void> {
    const { readXlsx } = await import("../import/workbook.js");
    for (const { name, rows } of (await readXlsx(path)).worksheets)
      await search.read(inside(place, name).member, rows.map(lineOf));
  }

  async function inParquet(path: string, { member }: Place): Promise<void> {
    const { parquetGroups } = await import("../import/parquet-rows.js");
    for await (const { records } of parquetGroups(path)) {
      const binaries: Uint8Array[] = [];
      function* lines(): Generator<Buffer> {
        for (const record of records) yield lineOf(textsIn(record, binaries));
      }
      await search.read(member, lines());
      for (const bytes of binaries) await search.read(member, [bytes]);
    }
  }

  async function inTar(path: string, place: Place): Promise<void> {
    const members = new Readable({ objectMode: true, read() {} });
    const parser = new Parser({ strict: true, onReadEntry: (entry) => members.push(entry) });
    parser.on("end", () => members.push(null)).on("error", (error) => members.destroy(error));
    const source = chunksOf(path).on("error", (error) => members.destroy(error));
    source.pipe(parser as unknown as NodeJS.WritableStream);
    try {
      for await (const entry of members as AsyncIterable<ReadEntry>)
        await inStream(entry as Chunks, inside(place, entry.path));
    } finally {
      source.destroy();
    }
  }

  const source = chunksOf(file);
  try {
    await inStream(source, { member: "", depth: 0 }, file);
    return undefined;
  } catch (error) {
    if (isSystemError(error)) throw error;
    return messageOf(error);
  } finally {
    source.destroy();
    await remove(dir);
  }
}

const lineOf = (cells: string[]): Buffer => Buffer.from(`${cells.join("\t")}\n`);

/** The text in a Parquet record. Embedded files, such as images, go to `binaries`. */
function textsIn(value: unknown, binaries: Uint8Array[]): string[] {
  if (value instanceof Uint8Array) {
    if (!isBinary(value)) return [Buffer.from(value).toString()];
    binaries.push(value);
    return [];
  }
  if (value instanceof Date) return [value.toISOString()];
  if (typeof value !== "object") return [String(value as string | number | bigint | boolean)];
  return Object.values(value ?? {}).flatMap((member) => textsIn(member, binaries));
}

const chunksOf = (path: string): Readable => createReadStream(path, { highWaterMark: CHUNK_BYTES });

/** Enough of a stream's start to tell its format, and then the whole stream. */
async function peek(chunks: Chunks): Promise<{ start: Buffer; all: Chunks }> {
  const iterator = chunks[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  let done: boolean | undefined = false;
  while (!done && start.length < 512) {
    const next = await iterator.next();
    done = next.done;
    if (!done) start = Buffer.concat([start, next.value]);
  }
  async function* all(): Chunks {
    yield start;
    if (!done) yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { start, all: all() };
}
