import { parquetWriteBuffer } from "hyparquet-writer";

/** A Parquet file of `rows`. `types` gives a column's type where it cannot be guessed. */
export function parquetOf(rows, { types = {}, ...options } = {}) {
  const columnData = Object.keys(rows[0]).map((name) => ({
    name,
    data: rows.map((row) => row[name]),
    type: types[name],
  }));
  return Buffer.from(parquetWriteBuffer({ columnData, ...options }));
}
