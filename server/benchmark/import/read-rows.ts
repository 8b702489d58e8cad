/** The rows of a file in any format that Holdout reads, chosen by the file's ending. */
import { open } from "node:fs/promises";
import { unreadable } from "../../support/text.js";
import { jsonRows } from "./json-rows.js";
import { badTest, type ReadOptions, type Row, requireRealContent } from "./rows.js";

export const FORMATS_HINT =
  "Give a .jsonl, .json, .csv, .tsv, .xlsx or .parquet file, or a folder of NAME.in and NAME.out.";

const WORKBOOK = /\.xls[xm]$/i;
const TEXT_TABLE = /\.[ct]sv(\.gz)?$/i;

/** Whether all of the file's values are text, whatever they spell. */
export const isTable = (file: string): boolean => WORKBOOK.test(file) || TEXT_TABLE.test(file);

export async function* readRows(file: string, options: ReadOptions = {}): AsyncGenerator<Row[]> {
  requireRealContent(file, await firstBytes(file));
  if (/\.(jsonl?|ndjson)(\.gz)?$/i.test(file)) yield* jsonRows(file, options);
  else if (TEXT_TABLE.test(file)) yield* (await import("./csv-rows.js")).csvRows(file, options);
  else if (WORKBOOK.test(file)) yield* (await import("./workbook-rows.js")).workbookRows(file, options);
  else if (/\.(parquet|pq)$/i.test(file))
    yield* (await import("./parquet-rows.js")).parquetRows(
      file,
      options.everyColumn ? undefined : options.wanted,
    );
  else throw badTest(file, "its ending names no format that Holdout reads", FORMATS_HINT);
}

async function firstBytes(path: string): Promise<Buffer> {
  const file = await open(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  try {
    const { buffer, bytesRead } = await file.read();
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}
