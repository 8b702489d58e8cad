/**
 * Writes a zip. zip.js sets up several streams for each entry, which made packing a `node_modules`
 * several times slower. Every entry is zip64, so no size or count is a special case, and has the
 * same date, so the same files always give the same digest.
 */
import { writeSync } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { crc32, createDeflateRaw, deflateRawSync } from "node:zlib";
import { KB, MB } from "../support/bytes.js";

interface Written {
  name: Buffer;
  unixMode: number;
  method: number;
  offset: number;
  checksum: number;
  bytes: number;
  packedBytes: number;
}

/** Quicker than the usual 6, for a zip that is a little larger. */
const LEVEL = 3;
/** For a smaller file, starting zlib at both ends takes longer than sending what it would save. */
const MIN_DEFLATED_BYTES = KB;
const [VERSION, MADE_ON_UNIX, UTF8_NAME, STORE, DEFLATE] = [45, 0x300, 0x800, 0, 8];
const [MIDNIGHT, FIRST_DAY_OF_2000] = [0, 0x2821];
/** In a field of the older format: the value is in the zip64 record. */
const [SEE_ZIP64_16, SEE_ZIP64_32] = [0xffff, 0xffffffff];

/** With its zip64 record, and without the name. */
const LOCAL_HEADER_BYTES = 50;

export type ZipWriter = ReturnType<typeof zipWriter>;

export function zipWriter(file: number, signal?: AbortSignal) {
  const directory: Buffer[] = [];
  let end = 0;

  function writeAt(position: number, bytes: Buffer): void {
    for (let done = 0; done < bytes.length; )
      done += writeSync(file, bytes, done, undefined, position + done);
  }

  async function add(name: string, unixMode: number, content: Buffer | Readable): Promise<void> {
    const method = Buffer.isBuffer(content) && content.length < MIN_DEFLATED_BYTES ? STORE : DEFLATE;
    const entry = {
      name: Buffer.from(name),
      unixMode,
      method,
      offset: end,
      checksum: 0,
      bytes: 0,
      packedBytes: 0,
    };
    const start = end + LOCAL_HEADER_BYTES + entry.name.length;
    function count(chunk: Buffer): Buffer {
      entry.checksum = crc32(chunk, entry.checksum);
      entry.bytes += chunk.length;
      return chunk;
    }
    function append(packed: Buffer): void {
      writeAt(start + entry.packedBytes, packed);
      entry.packedBytes += packed.length;
    }

    if (Buffer.isBuffer(content)) {
      count(content);
      append(method === STORE ? content : deflateRawSync(content, { level: LEVEL }));
    } else {
      const deflate = createDeflateRaw({ level: LEVEL, chunkSize: MB });
      content.on("data", count);
      await pipeline(content, deflate, () => deflate.forEach(append), { signal });
    }
    writeAt(entry.offset, localHeader(entry));
    directory.push(directoryRecord(entry));
    end = start + entry.packedBytes;
  }

  function finish(): void {
    const records = Buffer.concat(directory);
    writeAt(end, Buffer.concat([records, ending(directory.length, end, records.length)]));
  }

  return { add, finish };
}

// The records of the format, field by field.

function localHeader(entry: Written): Buffer {
  const extra = zip64Extra(entry.bytes, entry.packedBytes);
  return Buffer.concat([u32(0x04034b50), ...sharedFields(entry, extra), entry.name, extra]);
}

function directoryRecord(entry: Written): Buffer {
  const extra = zip64Extra(entry.bytes, entry.packedBytes, entry.offset);
  const start = [u32(0x02014b50), u16(MADE_ON_UNIX | VERSION), ...sharedFields(entry, extra)];
  return Buffer.concat([...start, u16(0, 0, 0, 0, entry.unixMode), u32(SEE_ZIP64_32), entry.name, extra]);
}

const sharedFields = ({ name, method, checksum }: Written, extra: Buffer): Buffer[] => [
  u16(VERSION, UTF8_NAME, method, MIDNIGHT, FIRST_DAY_OF_2000),
  u32(checksum, SEE_ZIP64_32, SEE_ZIP64_32),
  u16(name.length, extra.length),
];

const zip64Extra = (...values: number[]): Buffer =>
  Buffer.concat([u16(1, 8 * values.length), u64(...values)]);

function ending(entries: number, start: number, length: number): Buffer {
  const zip64 = [
    u32(0x06064b50),
    u64(44),
    u16(VERSION, VERSION),
    u32(0, 0),
    u64(entries, entries, length, start),
  ];
  const locator = [u32(0x07064b50, 0), u64(start + length), u32(1)];
  const older = [
    u32(0x06054b50),
    u16(0, 0, SEE_ZIP64_16, SEE_ZIP64_16),
    u32(SEE_ZIP64_32, SEE_ZIP64_32),
    u16(0),
  ];
  return Buffer.concat([...zip64, ...locator, ...older]);
}

const littleEndian =
  (width: number) =>
  (...values: number[]): Buffer => {
    const bytes = Buffer.allocUnsafe(width * values.length).fill(0);
    values.forEach((value, at) => bytes.writeUIntLE(value, at * width, Math.min(width, 6)));
    return bytes;
  };

const [u16, u32, u64] = [littleEndian(2), littleEndian(4), littleEndian(8)];
