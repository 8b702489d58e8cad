/** The rows of the worksheet that holds the tests. */
import { plural } from "../../support/text.js";
import { sampleList } from "../sample-list.js";
import { findHeader, MAX_TITLE_ROWS, namedFields } from "./header.js";
import { badTest, looseName, type ReadOptions, ROWS_AT_ONCE, type Row } from "./rows.js";
import { createTableReader } from "./table.js";
import { readXlsx, type Worksheet } from "./workbook.js";

const namesOf = (worksheets: Worksheet[]): string =>
  sampleList(worksheets.map(({ name }) => JSON.stringify(name))).describe("worksheet");

export async function* workbookRows(file: string, options: ReadOptions): AsyncGenerator<Row[]> {
  const { worksheets, brokenCells } = await readXlsx(file);
  const filled = worksheets.filter(({ rows }) => rows.length > 0);
  const worksheet = chooseWorksheet(file, filled, options);
  if (!worksheet) return;
  const { rows, dateColumns } = worksheet;
  const header = findHeader(file, rows.slice(0, MAX_TITLE_ROWS), options);
  const table = createTableReader(file, header, "Give the column a name.");
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
    const group = rows.slice(start, start + ROWS_AT_ONCE);
    yield group.flatMap((cells, at) => table.rowOf({ line: start + at + 1, cells }) ?? []);
  }

  const { wanted = [], onNote, onWarning } = options;
  table.finish(options);
  const others = filled.filter((other) => other !== worksheet);
  if (others.length > 0) onNote?.(`${file}: passed over ${namesOf(others)}.`);
  if (brokenCells.length > 0) {
    const cells = sampleList(brokenCells).describe("cell");
    onWarning?.(`${file}: an error, or a formula with no stored result, was read as empty in ${cells}.`);
  }
  for (const [at, dates] of dateColumns) {
    const name = header.names[at] ?? "";
    if (wanted.map(looseName).includes(looseName(name)))
      onWarning?.(
        `${file}: the column "${name}" holds ${plural(dates, "date")}, read in the form 2024-01-31. Spreadsheets also turn text such as 1/2 into a date.`,
      );
  }
}

function chooseWorksheet(
  file: string,
  worksheets: Worksheet[],
  { key, wanted }: ReadOptions,
): Worksheet | undefined {
  const hint = "Name the one that holds the tests with `--tests-key NAME`.";
  if (key) {
    const named = worksheets.find(({ name }) => looseName(name) === looseName(key));
    if (named) return named;
    throw badTest(file, `there is no worksheet "${key}" with cells. Found ${namesOf(worksheets)}`, hint);
  }
  const scores = worksheets.map(({ rows }) =>
    Math.min(2, namedFields(rows.slice(0, MAX_TITLE_ROWS), wanted)),
  );
  const best = worksheets.filter((_, at) => scores[at] === Math.max(...scores));
  if (best.length > 1) throw badTest(file, `the tests could be in any of ${namesOf(best)}`, hint);
  return best[0];
}
