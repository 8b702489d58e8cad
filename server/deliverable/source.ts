import { readSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { CHUNK_BYTES } from "../support/bytes.js";
import { isSystemError, messageOf, Refusal } from "../support/refusal.js";

/** The bytes of a zip on disk. A range is cut to what the file really has. */
export interface ZipSource {
  size: number;
  read(start: number, length: number): Buffer;
  chunks(start: number, length: number): AsyncGenerator<Buffer>;
}

export async function sourceOf(file: FileHandle): Promise<ZipSource> {
  const { size } = await file.stat();
  return {
    size,
    read(start, length) {
      if (start < 0 || start >= size || length <= 0) return Buffer.alloc(0);
      const bytes = Buffer.allocUnsafe(Math.min(length, size - start));
      return bytes.subarray(0, readSync(file.fd, bytes, 0, bytes.length, start));
    },
    async *chunks(start, length) {
      for (let done = 0; done < length; done += CHUNK_BYTES) {
        const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, length - done));
        const { bytesRead } = await file.read(chunk, 0, chunk.length, start + done);
        yield chunk.subarray(0, bytesRead);
      }
    },
  };
}

/** System errors and refusals are returned as they are. Any other error means that the zip is damaged. */
export function asRefusal(error: unknown, refuse: (complaint: string) => Refusal): unknown {
  const passes = error instanceof Refusal || isSystemError(error);
  return passes ? error : refuse(messageOf(error));
}
