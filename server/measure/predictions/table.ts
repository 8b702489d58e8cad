/**
 * Predictions by id, in one buffer. A million of them in a Map would take over 100 MB of the server's heap.
 * Each is a line of its id and its output as JSON, and the lines are grouped by a checksum of the id.
 */
import { crc32 } from "node:zlib";
import type { JsonText } from "../../../benchmark-store/test.js";

const BUCKETS = 2 ** 16;

export interface PredictionsTable {
  lines: Buffer;
  /** Where each bucket starts, and then where the last ends. */
  starts: Uint32Array;
}

const bucketOf = (id: string): number => crc32(id) % BUCKETS;
const headOf = (id: string): string => `\n${JSON.stringify(id)}\t`;

export function createTableWriter() {
  const buckets = Array.from({ length: BUCKETS }, (): string[] => []);
  return {
    add: (id: string, output: JsonText): void => void buckets[bucketOf(id)]?.push(headOf(id) + output),
    finish(): PredictionsTable {
      const packed = buckets.map((lines) => Buffer.from(lines.splice(0).join("")));
      let end = 0;
      const starts = Uint32Array.from([0, ...packed.map(({ length }) => (end += length))]);
      return { lines: Buffer.concat(packed), starts };
    },
  };
}

export function outputFor({ lines, starts }: PredictionsTable, id: string): JsonText | undefined {
  const [number, head] = [bucketOf(id), headOf(id)];
  const bucket = lines.subarray(starts[number], starts[number + 1]);
  const at = bucket.indexOf(head);
  if (at < 0) return undefined;
  const end = bucket.indexOf("\n", at + 1);
  return bucket.toString("utf8", at + Buffer.byteLength(head), end < 0 ? undefined : end);
}
