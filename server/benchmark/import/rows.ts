import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { JsonText } from "../../../benchmark-store/test.js";
import { CHUNK_BYTES, MB } from "../../support/bytes.js";
import { codeOf, Refusal } from "../../support/refusal.js";
import { notUtf8, unreadable } from "../../support/text.js";
import { MOST_TEST_MB } from "../fitness.js";

/** One test as a file has it, before the sheet's `fields` are applied. */
export interface Row {
  line: number;
  names: readonly string[];
  /** By the same index as `names`. A table's short row has fewer. */
  values: readonly JsonText[];
}

export const ROWS_AT_ONCE = 2000;
export const MOST_TEST_BYTES = MOST_TEST_MB * MB;

/** `where` is a file, with its line if it has one. */
export const badTest = (where: string, problem: string, hint = "Correct it, then run this again."): Refusal =>
  new Refusal("bad_input", `${where}: ${problem}.`, hint);

export const tooLarge = (where: string): Refusal =>
  badTest(
    where,
    `this test is over ${MOST_TEST_MB} MB`,
    "Look for a quote or bracket left open, or make it smaller.",
  );

/** Names match whatever their letter case and the space around them. */
export const looseName = (name: string): string => name.trim().toLowerCase();

/** A file's text, less its byte order mark, unpacked if it ends in .gz. */
export async function* textChunks(file: string): AsyncGenerator<string> {
  const stored = createReadStream(file, { highWaterMark: CHUNK_BYTES });
  // A failure at either end reaches whoever reads the last stream.
  const bytes: Readable = /\.gz$/i.test(file)
    ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {})
    : stored;
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const chunk of bytes) yield decoder.decode(chunk as Buffer, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if (codeOf(error)?.startsWith("Z_"))
      throw badTest(file, "it is not a whole gzip file", "Compress it again.");
    throw codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA" ? notUtf8(file) : unreadable(file, error);
  }
}
