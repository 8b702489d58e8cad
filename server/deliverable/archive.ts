/**
 * A zip's entries and their content, which goes straight through zlib: several times quicker than
 * through zip.js. No size that the zip declares is believed. Reading stops at the declared size,
 * and the content must then match its checksum.
 */
import { open } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import { CHUNK_BYTES } from "../support/bytes.js";
import { codeOf, type Refusal } from "../support/refusal.js";
import { quoted } from "../support/text.js";
import type { Pace } from "../support/turns.js";
import { readDirectory, type ZipEntry } from "./directory.js";
import { brokenRule, type ZipLimits } from "./rules.js";
import { asRefusal, sourceOf, type ZipSource } from "./source.js";

const LOCAL_HEADER = { signature: 0x04034b50, bytes: 30, nameLengthAt: 26, extraLengthAt: 28 };
const OVERSIZE = "unpacks to more than its declared size, as in a zip bomb";

export interface Archive {
  entries: ZipEntry[];
  /** An entry's content, which is only known to be right once it has been read to its end. */
  content(entry: ZipEntry): AsyncGenerator<Uint8Array>;
}

export async function withArchive<Result>(
  path: string,
  limits: ZipLimits,
  pace: Pace,
  use: (archive: Archive) => Promise<Result>,
): Promise<Result> {
  const file = await open(path);
  try {
    const source = await sourceOf(file);
    const entries = await readDirectory(source, limits, pace);
    const starts = await locateContent(source, entries, pace);
    return await use({ entries, content: (entry) => verified(source, entry, starts.get(entry) as number) });
  } finally {
    await file.close();
  }
}

const damaged = ({ name }: ZipEntry, how: string): Refusal =>
  brokenRule(`The zip is damaged: ${quoted(name)} ${how}.`, "Make the zip again, then submit it.");

/** Where each entry's content starts. Entries that share bytes are how a small zip becomes a bomb. */
async function locateContent(
  source: ZipSource,
  entries: ZipEntry[],
  pace: Pace,
): Promise<Map<ZipEntry, number>> {
  const { signature, bytes, nameLengthAt, extraLengthAt } = LOCAL_HEADER;
  const starts = new Map<ZipEntry, number>();
  let end = 0;
  for (const entry of entries.toSorted((a, b) => a.offset - b.offset)) {
    const header = source.read(entry.offset, bytes);
    if (header.length < bytes || header.readUInt32LE() !== signature) {
      throw damaged(entry, "is not where the directory says");
    }
    if (entry.offset < end) throw damaged(entry, "overlaps another entry, as in a zip bomb");
    const start =
      entry.offset + bytes + header.readUInt16LE(nameLengthAt) + header.readUInt16LE(extraLengthAt);
    end = start + entry.packedBytes;
    if (end > source.size) throw damaged(entry, "is cut short");
    starts.set(entry, start);
    await pace();
  }
  return starts;
}

async function* verified(source: ZipSource, entry: ZipEntry, start: number): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  let checksum = 0;
  try {
    for await (const chunk of decompress(source, entry, start)) {
      bytes += chunk.length;
      if (bytes > entry.bytes) throw damaged(entry, OVERSIZE);
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw damaged(entry, OVERSIZE);
    throw asRefusal(error, (complaint) =>
      damaged(entry, `does not decompress to its checksum (${complaint})`),
    );
  }
  if (bytes < entry.bytes) throw damaged(entry, "unpacks to less than its declared size");
  if (checksum !== entry.checksum) throw damaged(entry, "does not match its CRC-32 checksum");
}

function decompress(source: ZipSource, entry: ZipEntry, start: number): Buffer[] | AsyncIterable<Uint8Array> {
  const { method, packedBytes, bytes } = entry;
  if (packedBytes === 0) return [];
  if (typeof method === "function") return method();

  if (Math.max(packedBytes, bytes) <= CHUNK_BYTES) {
    const packed = source.read(start, packedBytes);
    const room = bytes + 64; // zlib's smallest chunk
    return [
      method === "stored" ? packed : inflateRawSync(packed, { maxOutputLength: room, chunkSize: room }),
    ];
  }
  const chunks = source.chunks(start, packedBytes);
  if (method === "stored") return chunks;
  // A failure at either end reaches whoever reads the returned stream.
  const inflate = createInflateRaw({ chunkSize: CHUNK_BYTES });
  return pipeline(Readable.from(chunks, { objectMode: false }), inflate, () => {});
}
