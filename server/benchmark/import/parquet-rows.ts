/** The rows of a Parquet file, one row group in memory at a time. */
import { isUtf8 } from "node:buffer";
import {
  asyncBufferFromFile,
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
  type SchemaElement,
} from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { jsonObject } from "../../../benchmark-store/json.js";
import type { JsonText } from "../../../benchmark-store/test.js";
import { MB } from "../../support/bytes.js";
import { isSystemError, messageOf, Refusal } from "../../support/refusal.js";
import { badTest, looseName, ROWS_AT_ONCE, type Row } from "./rows.js";

const MAX_GROUP_MB = 1024;
const MAX_GROUP_VALUES = 50_000_000;

interface ParquetGroup {
  /** Every column of the file, read or not. */
  columns: SchemaElement[];
  records: Record<string, unknown>[];
}

/** The values as the library gives them. Only the columns that `isWanted` picks are read. */
export async function* parquetGroups(
  path: string,
  isWanted: (name: string) => boolean = () => true,
): AsyncGenerator<ParquetGroup> {
  try {
    const file = await asyncBufferFromFile(path);
    const metadata = await parquetMetadataAsync(file);
    const columns = parquetSchema(metadata).children.map(({ element }) => element);
    const wanted = columns.map(({ name }) => name).filter(isWanted);
    requireSmallGroups(path, metadata, wanted);
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const options = { file, metadata, compressors, columns: wanted, rowStart, rowEnd, utf8: false };
      // With no column to read, one empty record is enough for the caller to say which there are.
      yield { columns, records: wanted.length > 0 ? await parquetReadObjects(options) : [{}] };
      rowStart = rowEnd;
    }
  } catch (error) {
    if (isSystemError(error) || error instanceof Refusal) throw error;
    throw badTest(path, `it is not a whole Parquet file (${messageOf(error)})`, "Copy or write it again.");
  }
}

function requireSmallGroups(path: string, { row_groups }: FileMetaData, wanted: string[]): void {
  for (const { columns } of row_groups) {
    const read = columns.flatMap(({ meta_data: chunk }) =>
      chunk && wanted.includes(chunk.path_in_schema[0] as string) ? [chunk] : [],
    );
    const sum = (field: "total_uncompressed_size" | "num_values"): number =>
      read.reduce((total, chunk) => total + Number(chunk[field]), 0);
    if (sum("total_uncompressed_size") > MAX_GROUP_MB * MB || sum("num_values") > MAX_GROUP_VALUES) {
      throw badTest(
        path,
        `one of its row groups expands to over ${MAX_GROUP_MB} MB or ${MAX_GROUP_VALUES.toLocaleString("en-US")} values`,
        "Write it again with a smaller row_group_size.",
      );
    }
  }
}

/** Without `wanted`, every column is read. With it, the others are null. A row's `line` is its number, from 1. */
export async function* parquetRows(file: string, wanted?: string[]): AsyncGenerator<Row[]> {
  const known = wanted && new Set(wanted.map(looseName));
  const isWanted = (name: string) => !known || known.has(looseName(name));
  let line = 0;
  for await (const { columns, records } of parquetGroups(file, isWanted)) {
    const names = columns.map(({ name }) => name);
    const valueIn = (record: Record<string, unknown>, column: SchemaElement): JsonText => {
      const value = record[column.name];
      if (typeof value === "string") return JSON.stringify(value);
      try {
        return jsonOf(asWritten(value, column));
      } catch (error) {
        throw badTest(
          `${file}:${line}`,
          `the column "${column.name}" ${messageOf(error)}`,
          "Store it as text.",
        );
      }
    };
    for (let start = 0; start < records.length; start += ROWS_AT_ONCE) {
      yield records.slice(start, start + ROWS_AT_ONCE).map((record) => ({
        line: ++line,
        names,
        values: columns.map((column) => valueIn(record, column)),
      }));
    }
  }
}

/** Undoes what the library's doubles and dates add to a column's values. */
function asWritten(value: unknown, { type, converted_type, scale = 0 }: SchemaElement): unknown {
  if (value instanceof Date && converted_type === "DATE") return value.toISOString().slice(0, 10);
  if (typeof value !== "number") return value;
  if (converted_type === "DECIMAL" && Math.abs(value) * 10 ** scale >= 1e15)
    throw new Error("holds a decimal of over 15 digits, which would be rounded");
  for (let digits = 1; type === "FLOAT" && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

function jsonOf(value: unknown): JsonText {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number" && !Number.isFinite(value))
    throw new Error(`holds ${value}, which JSON cannot carry`);
  if (typeof value !== "object" || value === null || value instanceof Date)
    return JSON.stringify(value ?? null);
  if (value instanceof Uint8Array) {
    if (isUtf8(value)) return JSON.stringify(Buffer.from(value).toString());
    throw new Error("holds bytes that are not UTF-8 text");
  }
  if (Symbol.iterator in value) return `[${Array.from(value as Iterable<unknown>, jsonOf).join(",")}]`;
  return jsonObject(Object.entries(value).map(([key, member]) => [key, jsonOf(member)]));
}
