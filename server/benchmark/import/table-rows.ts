/** Tables as spreadsheets save them: any usual separator, titles above the header, empty rows. */
import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { textValue } from "../../../benchmark-store/test.js";
import { plural } from "../../support/text.js";
import { badTest, looseName, MOST_TEST_BYTES, type Row, textChunks, tooLarge } from "./rows.js";

interface Header {
  delimiter: string;
  names: string[];
  /** How many records lie above it. */
  index: number;
}

const LENIENT: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
};
const MOST_TITLE_ROWS = 100;
const ROWS_AT_ONCE = 2000;
const QUOTE_HINT = 'Put the whole cell in quotes, and write each quote inside it twice: "a ""b"" c".';

/** `wanted` are the names that mark the header. With `exact`, line ends within cells stay as they are. */
export async function* tableRows(file: string, wanted: string[], exact: boolean): AsyncGenerator<Row[]> {
  const start = await startOf(file);
  const { delimiter, names, index } = findHeader(
    start,
    wanted,
    /\.tsv(\.gz)?$/i.test(file) ? "\t,;" : ",;\t",
  );
  // Typed as "id, input, expected": the space belongs to the separator.
  const ltrim = names.length > 1 && names.slice(1).every((name) => name.startsWith(" "));
  const savedWithCrlf = !exact && /^[^\n]*\r\n/.test(start);
  const cellValue = (cell: string) => textValue(savedWithCrlf ? cell.replaceAll("\r\n", "\n") : cell);
  const isHeader = (cells: string[]) => names.every((name, at) => name.trim() === cells[at]?.trim());

  let rows: Row[] = [];
  let seen = 0;
  for await (const { cells, line } of records(file, { delimiter, ltrim })) {
    if (seen++ <= index || cells.every(isBlank) || isHeader(cells)) continue;
    if (cells.length > names.length && !cells.slice(names.length).every(isBlank)) {
      const problem = `this row has ${plural(cells.length, "cell")}, but the header has ${names.length}`;
      throw badTest(
        `${file}:${line}`,
        problem,
        `Put quotes around a cell that holds ${JSON.stringify(delimiter)}.`,
      );
    }
    if (rows.push({ line, names, values: cells.map(cellValue) }) < ROWS_AT_ONCE) continue;
    yield rows;
    rows = [];
  }
  yield rows;
}

const isBlank = (cell: string): boolean => cell.trim() === "";

async function startOf(file: string): Promise<string> {
  for await (const chunk of textChunks(file)) return chunk;
  return "";
}

/** The first row that names most of the wanted fields. If none does, the widest, so that an error can list it. */
function findHeader(start: string, wanted: string[], delimiters: string): Header {
  const known = new Set(wanted.map(looseName));
  let best = { header: { delimiter: ",", names: [] as string[], index: 0 }, score: 0 };
  for (const delimiter of delimiters) {
    const options = { ...LENIENT, delimiter, skip_records_with_error: true, to: MOST_TITLE_ROWS };
    for (const [index, cells] of parseAll(start, options).entries()) {
      const names = cells.map((cell) => cell.replace(/^( +)"(.*)"$/, "$1$2"));
      const matches = new Set(names.map(looseName).filter((name) => known.has(name))).size;
      const score = matches || 1 - 1 / (1 + names.filter((name) => !isBlank(name)).length);
      if (score > best.score) best = { header: { delimiter, names, index }, score };
    }
  }
  return best.header;
}

async function* records(file: string, options: Options): AsyncGenerator<{ cells: string[]; line: number }> {
  const parser = parse({ ...LENIENT, ...options, raw: true, max_record_size: MOST_TEST_BYTES });
  let line = 1;
  try {
    for await (const parsed of pipeline(Readable.from(textChunks(file)), parser, () => {})) {
      const { record: cells, raw } = parsed as { record: string[]; raw: string };
      const multiline = cells.filter((cell) => cell.includes("\n"));
      // A stray quote is harmless within a line. Across lines it has swallowed other tests.
      if (multiline.some((cell) => !raw.includes(`"${cell.replaceAll('"', '""')}"`))) {
        throw badTest(`${file}:${line}`, "a quote opens a cell here and does not close it", QUOTE_HINT);
      }
      yield { cells, line };
      line += multiline.join("").split("\n").length;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // Rows that were parsed but not yet read are dropped, so the parser knows the place better.
    const where = `${file}, row ${Number(error.records) + 1}`;
    throw error.code === "CSV_MAX_RECORD_SIZE"
      ? tooLarge(where)
      : badTest(where, "a quote opens a cell here and does not close it", QUOTE_HINT);
  }
}
