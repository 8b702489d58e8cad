/** Reads a file, and whatever is zipped, tarred or gzipped inside it, as one stream after another. */
import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip } from "node:zlib";
import { Parser } from "tar";
import { withArchive } from "../../deliverable/archive.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { remove } from "../../support/paths.js";
import { isSystemError, messageOf } from "../../support/refusal.js";
import { pacer } from "../../support/turns.js";
import type { Search } from "./fingerprints.js";

const MOST_NESTING = 5;
const ANY_ZIP = { files: 10_000_000, unpacked_mb: Number.POSITIVE_INFINITY };

type Chunks = AsyncIterable<Uint8Array>;

const isGzip = (start: Buffer): boolean => start.toString("hex", 0, 3) === "1f8b08";
const isZip = (start: Buffer): boolean => start.toString("latin1", 0, 4) === "PK\x03\x04";
const isTar = (start: Buffer): boolean => start.toString("latin1", 257, 262) === "ustar";

/**
 * Gives why it could not all be searched, if so. One search takes all the members, so that a folder of
 * short tests is found as a file of them is. An archive inside another is unpacked in `scratchDir`.
 */
export async function searchFile(
  file: string,
  search: Search,
  scratchDir: string,
): Promise<string | undefined> {
  const dir = await mkdtemp(join(scratchDir, "search-"));
  const pace = pacer();

  async function inStream(chunks: Chunks, depth: number, path?: string): Promise<void> {
    const { start, all } = await peek(chunks);
    const open = isGzip(start) ? inGzip : isZip(start) ? inZip : isTar(start) ? inTar : undefined;
    if (open && depth >= MOST_NESTING) throw new Error(`its archives nest over ${MOST_NESTING} deep`);
    if (open && path) return open(path, depth + 1);
    if (open) {
      const copy = join(dir, String(depth));
      await pipeline(all, createWriteStream(copy));
      return open(copy, depth + 1);
    }
    for await (const chunk of all) {
      search.take(chunk);
      await pace();
    }
    search.take(null);
  }

  async function inGzip(path: string, depth: number): Promise<void> {
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES, finishFlush: constants.Z_SYNC_FLUSH });
    return inStream(chunksOf(path).compose(gunzip), depth);
  }

  const inZip = (path: string, depth: number): Promise<void> =>
    withArchive(path, ANY_ZIP, pace, async (archive) => {
      for (const entry of archive.entries) await inStream(archive.content(entry), depth);
    });

  async function inTar(path: string, depth: number): Promise<void> {
    const members = new Readable({ objectMode: true, read() {} });
    const parser = new Parser({ strict: true, onReadEntry: (entry) => members.push(entry) });
    parser.on("end", () => members.push(null)).on("error", (error) => members.destroy(error));
    const source = chunksOf(path).on("error", (error) => members.destroy(error));
    source.pipe(parser as unknown as NodeJS.WritableStream);
    try {
      for await (const member of members) await inStream(member as Chunks, depth);
    } finally {
      source.destroy();
    }
  }

  const source = chunksOf(file);
  try {
    await inStream(source, 0, file);
    return undefined;
  } catch (error) {
    if (isSystemError(error)) throw error;
    return messageOf(error);
  } finally {
    source.destroy();
    await remove(dir);
  }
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
