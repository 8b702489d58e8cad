/** Makes rows of a table's records, from a text file or a worksheet, and says which it passed over. */
import { textValue } from "../../../benchmark-store/test.js";
import { plural } from "../../support/text.js";
import { sampleList } from "../sample-list.js";
import { type Header, isBlank } from "./header.js";
import { badTest, type Listeners, type Row } from "./rows.js";

/** As many rows as a spreadsheet has, and 16 cells for each. */
const MAX_EMPTY_ROWS = 2 ** 20;
const MAX_EMPTY_CELLS = 2 ** 24;

export interface TableRecord {
  line: number;
  cells: string[];
  /** Whether quotes show that spaces in it are meant. */
  hasQuotes?: boolean;
}

export function createTableReader(
  file: string,
  { names, cells: written, titles }: Header,
  wideRowHint: string,
) {
  const [above, empty, repeated] = [sampleList(), sampleList(), sampleList()];
  let seen = 0;
  let emptyCells = 0;
  const isHeader = (cells: string[]) => written?.every((name, at) => name.trim() === cells[at]?.trim());

  /** Gives no row for a title, a header or an empty record. */
  function rowOf({ line, cells, hasQuotes }: TableRecord): Row | undefined {
    const index = seen++;
    if (cells.every(hasQuotes ? (cell) => cell === "" : isBlank)) {
      empty.add(line);
      emptyCells += cells.length;
      if (empty.count <= MAX_EMPTY_ROWS && emptyCells <= MAX_EMPTY_CELLS) return undefined;
      throw badTest(file, "it holds millions of empty cells", "Delete its empty rows.");
    }
    const passedOver = index < titles ? above : index > titles && isHeader(cells) ? repeated : undefined;
    passedOver?.add(line);
    if (passedOver || (written && index === titles)) return undefined;

    if (cells.length > names.length && !cells.slice(names.length).every(isBlank)) {
      const problem = `this row has ${plural(cells.length, "cell")}, but ${written ? "the header has" : "the others have"} ${names.length}`;
      throw badTest(`${file}:${line}`, problem, wideRowHint);
    }
    return { line, names, values: cells.map(textValue) };
  }

  function finish({ onNote }: Listeners): void {
    for (const [rows, noun] of [
      [above, "title row"],
      [empty, "empty row"],
      [repeated, "repeated header row"],
    ] as const) {
      if (rows.count > 0) onNote?.(`${file}: passed over ${rows.describe(noun)}.`);
    }
  }

  return { rowOf, finish };
}
