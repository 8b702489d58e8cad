/** Tables of text as spreadsheets and scripts save them, with any usual separator. */
import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { findHeader, MAX_TITLE_ROWS, namedFields, usualWidth } from "./header.js";
import {
  badTest,
  MAX_TEST_BYTES,
  type ReadOptions,
  ROWS_AT_ONCE,
  type Row,
  textChunks,
  tooLarge,
} from "./rows.js";
import { createTableReader, type TableRecord } from "./table.js";
import { hasQuotedCells } from "./tsv-quotes.js";

const LENIENT: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
};
/** As many as a spreadsheet has. */
const MAX_COLUMNS = 16_384;
const OPEN_QUOTE = "a quote opens a cell here and does not close it";
const QUOTE_HINT =
  'Put the whole cell in quotes, and write each quote inside it twice: "a ""b"" c". If no cell is quoted, give `--quotes no`.';

export async function* csvRows(file: string, options: ReadOptions): AsyncGenerator<Row[]> {
  const start = await startOf(file, options);
  const { delimiter, top } = findSeparator(file, start, options);
  if (top.some(({ length }) => length > MAX_COLUMNS)) throw tooWide(file);
  const header = findHeader(file, top, options);
  const isQuoted = options.quotes ?? (delimiter !== "\t" || (await hasQuotedCells(file, header, options)));
  // Typed as "id, input, expected": the space belongs to the separator.
  const ltrim =
    Number(header.cells?.length) > 1 && header.cells?.slice(1).every((name) => name.startsWith(" "));
  const savedWithCrlf = !options.exact && /^[^\n]*\r\n/.test(start);
  const table = createTableReader(
    file,
    header,
    `Put quotes around a cell that holds ${JSON.stringify(delimiter)}.`,
  );

  let rows: Row[] = [];
  let isMended = false;
  for await (const record of records(file, options, { delimiter, ltrim, quote: isQuoted && '"' })) {
    if (savedWithCrlf && record.cells.some((cell) => cell.includes("\r\n"))) {
      record.cells = record.cells.map((cell) => cell.replaceAll("\r\n", "\n"));
      isMended = true;
    }
    const row = table.rowOf(record);
    if (!row || rows.push(row) < ROWS_AT_ONCE) continue;
    yield rows;
    rows = [];
  }
  yield rows;
  table.finish(options);
  if (isMended)
    options.onNote?.(`${file} was saved with Windows line ends, so those inside cells became plain ones.`);
}

const tooWide = (file: string) =>
  badTest(file, `a row has over ${MAX_COLUMNS.toLocaleString("en-US")} cells`, "Keep one test on each row.");

async function startOf(file: string, { encoding }: ReadOptions): Promise<string> {
  for await (const chunk of textChunks(file, encoding)) return chunk;
  return "";
}

/** The one under which a row names most of the wanted fields, or else under which most rows are equally wide. */
function findSeparator(file: string, start: string, { wanted, quotes, onWarning }: ReadOptions) {
  const delimiters = /\.tsv(\.gz)?$/i.test(file) ? ["\t", ",", ";", "|"] : [",", ";", "\t", "|"];
  const candidates = delimiters.map((delimiter) => {
    // Whether a tab-separated file has quoted cells is not known yet, and a stray quote would swallow rows.
    const quote = (quotes ?? delimiter !== "\t") && '"';
    const options = { ...LENIENT, delimiter, quote, skip_records_with_error: true, to: MAX_TITLE_ROWS };
    const top = parseAll(start, options).map((cells) =>
      cells.map((cell) => cell.replace(/^( *)"(.*)"$/, "$1$2")),
    );
    const { width, share } = usualWidth(top);
    const named = namedFields(top, wanted);
    return { delimiter, top, named, score: named || (width > 1 ? share / 2 : 0) };
  });
  type Candidate = (typeof candidates)[number];
  const [best, next] = candidates.sort((a, b) => b.score - a.score) as [Candidate, Candidate];
  if (best.named === 0 && best.score > 0 && best.score === next.score) {
    const [taken, other] = [best, next].map(({ delimiter }) => JSON.stringify(delimiter));
    onWarning?.(
      `${file}: cells were split at ${taken}, though ${other} would fit too. A header would settle it.`,
    );
  }
  return best;
}

async function* records(
  file: string,
  { encoding }: ReadOptions,
  format: Options,
): AsyncGenerator<TableRecord> {
  const parser = parse({ ...LENIENT, ...format, raw: true, max_record_size: MAX_TEST_BYTES });
  // The parser limits the text of a record, but not its cells, which cost memory even when they are empty.
  async function* chunks(): AsyncGenerator<string> {
    const { state } = parser as unknown as { state: { record: unknown[] } };
    for await (const chunk of textChunks(file, encoding)) {
      if (state.record.length > MAX_COLUMNS) throw tooWide(file);
      yield chunk;
    }
  }
  let line = 1;
  try {
    for await (const parsed of pipeline(Readable.from(chunks(), { highWaterMark: 1 }), parser, () => {})) {
      const { record: cells, raw } = parsed as { record: string[]; raw: string };
      if (cells.length > MAX_COLUMNS) throw tooWide(file);
      const multiline = cells.filter((cell) => cell.includes("\n"));
      // A stray quote is harmless within a line. Across lines it has swallowed other tests.
      if (multiline.some((cell) => !raw.includes(`"${cell.replaceAll('"', '""')}"`)))
        throw badTest(`${file}:${line}`, OPEN_QUOTE, QUOTE_HINT);
      yield { cells, line, hasQuotes: raw.includes('"') };
      line += multiline.join("").split("\n").length;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // Rows that were parsed but not yet read are dropped, so the parser knows the place better.
    const where = `${file}, row ${Number(error.records) + 1}`;
    throw error.code === "CSV_MAX_RECORD_SIZE" ? tooLarge(where) : badTest(where, OPEN_QUOTE, QUOTE_HINT);
  }
}
