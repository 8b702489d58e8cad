import {
  createReadStream,
  createWriteStream,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { crc32, deflateRawSync } from "node:zlib";
import { Uint8ArrayReader, ZipWriter } from "@zip.js/zip.js/lib/zip-core-native.js";
import { unreadable } from "../support/text.js";
import { MB } from "./rules.js";
import { type LeftOut, selectFiles } from "./select.js";

export interface PackOptions {
  /** Globs for what to pack although a .gitignore names it. */
  include?: readonly string[];
  signal?: AbortSignal;
}

export interface Packed {
  files: number;
  leftOut: LeftOut[];
}

/** With one date for every entry, the same files always give the same zip and the same digest. */
const WRITER_OPTIONS = { useWebWorkers: false, extendedTimestamp: false, lastModDate: new Date(2000, 0, 1) };

/** Zips a folder to `zipPath`: never `.git`, `.holdout` or `.env*`, and links as links. */
export async function packFolder(
  dir: string,
  zipPath: string,
  { include = [], signal }: PackOptions = {},
): Promise<Packed> {
  const root = realpathSync(dir);
  const file = createWriteStream(zipPath, { highWaterMark: MB });
  try {
    const { paths, leftOut } = selectFiles(root, include);
    const zip = new ZipWriter(Writable.toWeb(file), { ...WRITER_OPTIONS, signal });
    for (const path of paths) await add(zip, path, join(root, path));
    await zip.close();
    await finished(file);
    return { files: paths.length, leftOut };
  } catch (error) {
    const { path } = error as NodeJS.ErrnoException;
    throw path?.startsWith(root) ? unreadable(path, error) : error;
  } finally {
    file.destroy();
  }
}

function add(zip: ZipWriter<unknown>, name: string, path: string): Promise<unknown> {
  const stats = lstatSync(path);
  if (stats.isDirectory()) return zip.add(name, undefined, { directory: true });
  if (stats.isSymbolicLink()) return addBytes(zip, name, Buffer.from(readlinkSync(path)), 0o120777);

  // Windows has no executable bit, and a `run: ./solve` from there must still work.
  const unixMode = stats.mode & 0o100 || process.platform === "win32" ? 0o100755 : 0o100644;
  if (stats.size <= MB) return addBytes(zip, name, readFileSync(path), unixMode);
  const readable = Readable.toWeb(createReadStream(path)) as ReadableStream<Uint8Array>;
  return zip.add(name, { readable, size: stats.size }, { unixMode });
}

/** Compressing a small file here is much quicker than the streams that zip.js would set up for it. */
function addBytes(zip: ZipWriter<unknown>, name: string, bytes: Buffer, unixMode: number): Promise<unknown> {
  return zip.add(name, new Uint8ArrayReader(new Uint8Array(deflateRawSync(bytes))), {
    passThrough: true,
    compressionMethod: 8,
    uncompressedSize: bytes.length,
    crc32: crc32(bytes),
    unixMode,
  });
}
