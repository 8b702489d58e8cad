/** What every reader of test files shares. */
import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { JsonText } from "../../../benchmark-store/test.js";
import { CHUNK_BYTES, MB } from "../../support/bytes.js";
import { codeOf, Refusal } from "../../support/refusal.js";
import { unreadable } from "../../support/text.js";
import { BYTES } from "../../task/settings/reading.js";
import { MAX_TEST_MB } from "../fitness.js";

/** One test as a file has it, before the sheet's `fields` are applied. */
export interface Row {
  line: number;
  names: readonly string[];
  /** By the same index as `names`. A table's short row has fewer. */
  values: readonly JsonText[];
}

/** Who hears of what a reader did. */
export interface Listeners {
  /** Of what is allowed, but may be a mistake. */
  onWarning?: (message: string) => void;
  /** Of what was passed over or mended, where that is surely right. */
  onNote?: (message: string) => void;
  /** Of what is said even of a clean file: its first test. */
  onProgress?: (message: string) => void;
}

/** The sheet's `benchmark` has the same keys, and says what they mean. */
export interface ReadOptions extends Listeners {
  /** The fields that are looked for. They mark a table's header, and the key that holds the tests. */
  wanted?: string[];
  /** Whether a Parquet file's other columns are read too. */
  everyColumn?: boolean;
  encoding?: string;
  key?: string | null;
  header?: boolean | null;
  quotes?: boolean | null;
  /** Whether Windows line ends within a table's cells stay as they are. */
  exact?: boolean;
}

export const ROWS_AT_ONCE = 2000;
export const MAX_TEST_BYTES = MAX_TEST_MB * MB;

/** `where` is a file, with its line if it has one. */
export const badTest = (where: string, problem: string, hint = "Correct it, then run this again."): Refusal =>
  new Refusal("bad_input", `${where}: ${problem}.`, hint);

export const tooLarge = (where: string): Refusal =>
  badTest(
    where,
    `this test is over ${MAX_TEST_MB} MB`,
    "Look for a quote or bracket left open, or make it smaller.",
  );

/** Names match whatever their letter case and the space around them. */
export const looseName = (name: string): string => name.trim().toLowerCase();

/** Refuses the few lines that a repository keeps in place of a large file. */
export function requireRealContent(path: string, start: Buffer): void {
  const text = start.toString("latin1", 0, 200);
  if (/^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n/.test(text))
    throw badTest(
      path,
      "it is a Git LFS pointer, and not the file itself",
      "Run `git lfs pull` in its repository.",
    );
  if (/^(\/|(\.\.\/)*\.git\/)annex\/objects\//.test(text))
    throw badTest(
      path,
      "it is a git-annex pointer, and not the file itself",
      "Run `git annex get` in its repository.",
    );
}

/** Refuses text that starts with the byte order mark of UTF-16, unless that is its encoding. */
export function requireNotUtf16(path: string, start: Buffer, encoding: string, otherwise = ""): void {
  const found = { fffe: "utf-16le", feff: "utf-16be" }[start.toString("hex", 0, 2)];
  if (!found || new TextDecoder(encoding).encoding === found) return;
  throw badTest(path, "it is UTF-16 text", `Save it as UTF-8, or give \`--encoding ${found}\`${otherwise}.`);
}

export const wrongEncoding = (path: string, encoding: string): Refusal =>
  new Refusal(
    "bad_input",
    `${path} is not ${encoding.toUpperCase()} text.`,
    "Save it as UTF-8, or name its encoding, as in `--encoding windows-1252`.",
  );

/** A file's text, less its byte order mark, unpacked if it ends in .gz. */
export async function* textChunks(file: string, named = "utf-8"): AsyncGenerator<string> {
  const encoding = named === BYTES ? "utf-8" : named;
  const stored = createReadStream(file, { highWaterMark: CHUNK_BYTES });
  // A failure at either end reaches whoever reads the last stream.
  const bytes: Readable = /\.gz$/i.test(file)
    ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {})
    : stored;
  const decoder = new TextDecoder(encoding, { fatal: true });
  let isFirst = true;
  try {
    for await (const chunk of bytes as AsyncIterable<Buffer>) {
      if (isFirst) requireNotUtf16(file, chunk, encoding);
      isFirst = false;
      yield decoder.decode(chunk, { stream: true });
    }
    yield decoder.decode();
  } catch (error) {
    if (codeOf(error)?.startsWith("Z_"))
      throw badTest(file, "it is not a whole gzip file", "Compress it again.");
    throw codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA"
      ? wrongEncoding(file, encoding)
      : unreadable(file, error);
  }
}
