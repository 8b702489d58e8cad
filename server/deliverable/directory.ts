/** A zip's list of entries, read by zip.js, which knows every tool's way of writing one. */
import { configure, type FileEntry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core-native.js";
import { MB } from "../support/bytes.js";
import { quoted } from "../support/text.js";
import type { Pace } from "../support/turns.js";
import { brokenRule, tooManyFiles, type ZipLimits } from "./rules.js";
import { asRefusal, type ZipSource } from "./source.js";

/** What the zip declares about an entry. It has not been checked against the content. */
export interface ZipEntry {
  name: string;
  kind: "file" | "folder" | "link";
  executable: boolean;
  offset: number;
  packedBytes: number;
  bytes: number;
  checksum: number | undefined;
  /** zlib has no Deflate64, so that is left to a stream from zip.js. */
  method: "stored" | "deflate" | (() => AsyncIterable<Uint8Array>);
}

/** For each file, a zip may also list its folder, and macOS's metadata for both. */
const ENTRIES_PER_FILE = 4;
const DIRECTORY_BYTES_PER_FILE = 4096;

// zip.js inflates a chunk at one go, on this thread, and a kilobyte of Deflate64 can become 30 MB.
configure({ chunkSize: 1024, useWebWorkers: false });

export async function readDirectory(source: ZipSource, limits: ZipLimits, pace: Pace): Promise<ZipEntry[]> {
  // Names are judged in layout.ts, which can say which rule one breaks.
  const zip = new ZipReader(readerOf(source, limits, pace), { filenameValidation: "tolerant" });
  const entries: ZipEntry[] = [];
  try {
    for await (const found of zip.getEntriesGenerator()) {
      entries.push(entryOf(found as FileEntry));
      if (entries.length > (limits.files + 1) * ENTRIES_PER_FILE) throw tooManyFiles(limits);
      await pace();
    }
  } catch (error) {
    throw asRefusal(error, (complaint) =>
      brokenRule(
        `The file is not a zip, or not a whole one: ${complaint}.`,
        "Send one complete .zip file, not a tar or part of a split archive.",
      ),
    );
  }
  return entries;
}

function readerOf(source: ZipSource, limits: ZipLimits, pace: Pace): Reader<ZipSource> {
  async function readUint8Array(start: number, length: number): Promise<Uint8Array> {
    // zip.js asks for the whole directory at once, however long the zip says it is.
    const mostBytes = MB + limits.files * DIRECTORY_BYTES_PER_FILE;
    if (Math.min(length, source.size - start) > mostBytes) throw tooManyFiles(limits);
    await pace();
    return new Uint8Array(source.read(start, length));
  }
  return Object.assign(new Reader(source), { size: source.size, readUint8Array });
}

function entryOf(found: FileEntry): ZipEntry {
  const { filename: name, directory, symlink } = found;
  if (found.encrypted) throw brokenRule(`${quoted(name)} is encrypted.`, "Make the zip without a password.");
  return {
    name,
    kind: directory || name.endsWith("\\") ? "folder" : symlink ? "link" : "file",
    // A zip from Windows has no modes, and its `run: ./solve` must still work.
    executable: found.executable || found.unixMode === undefined,
    offset: found.offset,
    packedBytes: found.compressedSize,
    bytes: found.uncompressedSize,
    checksum: found.crc32,
    method: methodOf(found),
  };
}

function methodOf(found: FileEntry): ZipEntry["method"] {
  const { filename, compressionMethod } = found;
  if (compressionMethod === 0) return "stored";
  if (compressionMethod === 8) return "deflate";
  if (compressionMethod === 9) return () => streamOf(found);
  throw brokenRule(
    `${quoted(filename)} uses compression method ${compressionMethod}, which is not supported.`,
    "Make the zip with Deflate, the usual method.",
  );
}

function streamOf(found: FileEntry): AsyncIterable<Uint8Array> {
  let fail: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      fail = (error) => controller.error(error);
    },
  });
  found.getData(writable).catch((error: unknown) => fail(error));
  return readable;
}
