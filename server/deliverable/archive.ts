/**
 * The bytes of a zip. zip.js reads the directory and Deflate64; other content goes straight through
 * zlib, which is several times quicker. No size that the zip declares is believed: content stops
 * at its declared size, and must then match its checksum.
 */
import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import { type Entry, type FileEntry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core-native.js";
import { messageOf, Refusal } from "../support/refusal.js";
import type { Pace } from "./pace.js";
import { brokenRule, damaged, MB, quoted, tooManyFiles, type ZipLimits } from "./rules.js";

const METHOD = { stored: 0, deflate: 8, deflate64: 9 };
const LOCAL_HEADER = { signature: 0x04034b50, bytes: 30, nameLengthAt: 26, extraLengthAt: 28 };
const CHUNK_BYTES = 256 * 1024;
/** Deflate64 is inflated on this thread, and one byte of it can become thousands. */
const DEFLATE64_CHUNK_BYTES = 1024;
/** Beside each file a zip may list a folder, and the macOS litter of both. */
const ENTRIES_PER_FILE = 4;
const DIRECTORY_BYTES_PER_FILE = 4096;

export interface Archive {
  entries: Entry[];
  /** An entry's content, which is only known to be right once it has been read to its end. */
  content(entry: Entry): AsyncGenerator<Uint8Array>;
}

export async function withArchive<Result>(
  path: string,
  limits: ZipLimits,
  pace: Pace,
  use: (archive: Archive) => Promise<Result>,
): Promise<Result> {
  const file = await open(path);
  try {
    const source = new Source(file, (await file.stat()).size, limits, pace);
    const entries = await readDirectory(source, limits, pace);
    const starts = await locateContent(source, entries, pace);
    return await use({ entries, content: (entry) => verified(source, entry, starts.get(entry) ?? 0) });
  } finally {
    await file.close();
  }
}

class Source extends Reader<FileHandle> {
  readonly #file: FileHandle;
  readonly #limits: ZipLimits;
  readonly #pace: Pace;

  constructor(file: FileHandle, size: number, limits: ZipLimits, pace: Pace) {
    super(file);
    this.size = size;
    this.#file = file;
    this.#limits = limits;
    this.#pace = pace;
  }

  read(start: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(start < 0 ? 0 : Math.max(0, Math.min(length, this.size - start)));
    return bytes.length ? bytes.subarray(0, readSync(this.#file.fd, bytes, 0, bytes.length, start)) : bytes;
  }

  async *chunks(start: number, length: number): AsyncGenerator<Buffer> {
    for (let done = 0; done < length; done += CHUNK_BYTES) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, length - done));
      const { bytesRead } = await this.#file.read(chunk, 0, chunk.length, start + done);
      yield chunk.subarray(0, bytesRead);
    }
  }

  /** zip.js asks for the whole directory at once, however long the zip says it is. */
  override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
    const mostBytes = MB + this.#limits.files * DIRECTORY_BYTES_PER_FILE;
    if (Math.min(length, this.size - start) > mostBytes) throw tooManyFiles(this.#limits);
    await this.#pace();
    return new Uint8Array(this.read(start, length));
  }

  override createReadable(range?: { offset?: number; size?: number }): ReadableStream<Uint8Array> {
    return super.createReadable({ ...range, chunkSize: DEFLATE64_CHUNK_BYTES });
  }
}

/** Failures of the system, and rules already named, pass. The rest are complaints about the bytes. */
function blame(error: unknown, refuse: (complaint: string) => Refusal): unknown {
  return error instanceof Refusal || Object.hasOwn(Object(error), "syscall")
    ? error
    : refuse(messageOf(error));
}

async function readDirectory(source: Source, limits: ZipLimits, pace: Pace): Promise<Entry[]> {
  // Names are judged in layout.ts, which can say which rule one breaks.
  const reader = new ZipReader(source, { useWebWorkers: false, filenameValidation: "tolerant" });
  const entries: Entry[] = [];
  try {
    for await (const entry of reader.getEntriesGenerator()) {
      if (entries.push(entry) > (limits.files + 1) * ENTRIES_PER_FILE) throw tooManyFiles(limits);
      requireReadable(entry);
      await pace();
    }
  } catch (error) {
    throw blame(error, (complaint) =>
      brokenRule(
        `The file is not a zip, or not a whole one: ${complaint}.`,
        "Send one complete .zip file, not a tar or part of a split archive.",
      ),
    );
  }
  return entries;
}

function requireReadable({ filename, encrypted, compressionMethod }: Entry): void {
  if (encrypted) throw brokenRule(`${quoted(filename)} is encrypted.`, "Make the zip without a password.");
  if (Object.values(METHOD).includes(compressionMethod)) return;
  throw brokenRule(
    `${quoted(filename)} uses compression method ${compressionMethod}, which is not supported.`,
    "Make the zip with Deflate, the usual method.",
  );
}

/** Where each entry's content starts. Entries that share bytes are how a small zip becomes a bomb. */
async function locateContent(source: Source, entries: Entry[], pace: Pace): Promise<Map<Entry, number>> {
  const { signature, bytes, nameLengthAt, extraLengthAt } = LOCAL_HEADER;
  const starts = new Map<Entry, number>();
  let end = 0;
  for (const entry of entries.toSorted((a, b) => a.offset - b.offset)) {
    const { filename, offset, compressedSize } = entry;
    if (offset < end) throw damaged(`${quoted(filename)} overlaps another entry, as in a zip bomb`);
    const header = source.read(offset, bytes);
    if (header.length < bytes || header.readUInt32LE() !== signature) {
      throw damaged(`${quoted(filename)} is not where the directory says`);
    }
    const start = offset + bytes + header.readUInt16LE(nameLengthAt) + header.readUInt16LE(extraLengthAt);
    end = start + compressedSize;
    if (end > source.size) throw damaged(`${quoted(filename)} is cut short`);
    starts.set(entry, start);
    await pace();
  }
  return starts;
}

async function* verified(source: Source, entry: Entry, start: number): AsyncGenerator<Uint8Array> {
  const fault = (what: string): Refusal => damaged(`${quoted(entry.filename)} ${what}`);
  const oversize = (): Refusal => fault("unpacks to more than its declared size, as in a zip bomb");
  let bytes = 0;
  let checksum = 0;
  try {
    for await (const chunk of decompress(source, entry, start)) {
      bytes += chunk.length;
      if (bytes > entry.uncompressedSize) throw oversize();
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof RangeError) throw oversize();
    throw blame(error, (complaint) => fault(`does not decompress to its checksum (${complaint})`));
  }
  if (bytes < entry.uncompressedSize) throw fault("unpacks to less than its declared size");
  if (checksum !== entry.crc32) throw fault("does not match its CRC-32 checksum");
}

function decompress(
  source: Source,
  entry: Entry,
  start: number,
): Iterable<Buffer> | AsyncIterable<Uint8Array> {
  const { compressionMethod, compressedSize, uncompressedSize } = entry;
  if (compressedSize === 0) return [];
  if (compressionMethod === METHOD.deflate64) return inflate64(entry as FileEntry);

  const stored = compressionMethod === METHOD.stored;
  if (Math.max(compressedSize, uncompressedSize) <= CHUNK_BYTES) {
    const bytes = source.read(start, compressedSize);
    const room = uncompressedSize + 64; // zlib's smallest chunk
    return [stored ? bytes : inflateRawSync(bytes, { maxOutputLength: room, chunkSize: room })];
  }
  const chunks = source.chunks(start, compressedSize);
  if (stored) return chunks;
  // A failure at either end reaches whoever reads the returned stream.
  const inflate = createInflateRaw({ chunkSize: CHUNK_BYTES });
  return pipeline(Readable.from(chunks, { objectMode: false }), inflate, () => {});
}

function inflate64(entry: FileEntry): AsyncIterable<Uint8Array> {
  let fail: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      fail = (error) => controller.error(error);
    },
  });
  entry.getData(writable).catch((error: unknown) => fail(error));
  return readable;
}
