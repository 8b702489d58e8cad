/** The cells of an .xlsx workbook, as text. The library holds a workbook whole, so its size is checked first. */
import readWorkbook from "read-excel-file/node";
import { withArchive } from "../../deliverable/archive.js";
import { MB } from "../../support/bytes.js";
import { isSystemError, messageOf, Refusal } from "../../support/refusal.js";
import { pacer } from "../../support/turns.js";
import { badTest } from "./rows.js";

const MAX_WORKBOOK_MB = 256;
/** The library fills in the whole rectangle from A1 to the furthest cell. */
const MAX_CELLS = 20_000_000;
const MAX_ROWS = 2 ** 20;
const ZIP_LIMITS = { files: 10_000, unpacked_mb: MAX_WORKBOOK_MB };
const CSV_HINT = "Save the worksheet as CSV UTF-8, which may be of any size.";
/** A row or a cell with its address, and then any formula that has no stored result. */
const ADDRESSED_TAG = /<(?:\w+:)?(?:c|row)( [^<>]*)>(<f[^<]*<\/f>(?:<v ?\/>|<v><\/v>)?<\/c>)?/g;

export interface Worksheet {
  name: string;
  rows: string[][];
  /** How many dates each column holds, by its index. Each is read as ISO 8601 text. */
  dateColumns: Map<number, number>;
}

export interface Workbook {
  worksheets: Worksheet[];
  /** The addresses of cells that hold an error or a formula without a result. They are read as empty. */
  brokenCells: string[];
}

export async function readXlsx(file: string): Promise<Workbook> {
  try {
    const brokenCells = await inspect(file);
    const sheets = await readWorkbook(file, { trim: false, parseNumber: numberText });
    return { worksheets: sheets.map(({ sheet, data }) => worksheetOf(sheet, data)), brokenCells };
  } catch (error) {
    if (isSystemError(error) || (error instanceof Refusal && error.message.startsWith(file))) throw error;
    throw badTest(
      file,
      `it is not a whole .xlsx workbook (${messageOf(error).replace(/\.$/, "")})`,
      "Save it again as an Excel workbook without a password, or as CSV UTF-8.",
    );
  }
}

function worksheetOf(name: string, data: unknown[][]): Worksheet {
  const dateColumns = new Map<number, number>();
  function cellText(cell: unknown, column: number): string {
    if (typeof cell === "boolean") return cell ? "TRUE" : "FALSE";
    if (!(cell instanceof Date)) return (cell as string | null) ?? "";
    dateColumns.set(column, (dateColumns.get(column) ?? 0) + 1);
    return cell.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
  }
  return { name, rows: data.map((row) => row.map(cellText)), dateColumns };
}

/** Whole numbers keep every digit. Others get the 15 that a spreadsheet shows, so 1.1000000000000001 is 1.1. */
const numberText = (stored: string): string =>
  /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));

const columnNumber = (name: string): number =>
  name.split("").reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);

/** Refuses a workbook that is too large to hold, and gives its broken cells. */
function inspect(file: string): Promise<string[]> {
  return withArchive(file, ZIP_LIMITS, pacer(), async (archive) => {
    const parts = archive.entries.filter(({ name }) => /\.(xml|rels)$/.test(name));
    if (parts.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_WORKBOOK_MB * MB)
      throw badTest(file, `this workbook expands to over ${MAX_WORKBOOK_MB} MB`, CSV_HINT);

    const brokenCells: string[] = [];
    let earlierCells = 0;
    for (const part of parts) {
      let [rows, columns, rest] = [0, 0, ""];
      for await (const chunk of archive.content(part)) {
        const xml = rest + Buffer.from(chunk).toString("latin1");
        let done = Math.max(0, xml.length - 1000);
        for (const { 0: tag, 1: attributes = "", 2: formula, index } of xml.matchAll(ADDRESSED_TAG)) {
          done = Math.max(done, index + tag.length);
          const [, column = "", row = "0"] = / r=["']([A-Z]*)(\d+)/.exec(attributes) ?? [];
          // An empty cell takes no room, however far out it is.
          if (attributes.endsWith("/") && Number(row) <= MAX_ROWS) continue;
          if (formula || attributes.includes(' t="e"')) brokenCells.push(column + row);
          rows = Math.max(rows, Number(row));
          columns = Math.max(columns, columnNumber(column));
        }
        rest = xml.slice(done);
        if (rows > MAX_ROWS || earlierCells + rows * columns > MAX_CELLS)
          throw badTest(
            file,
            `its worksheets span over ${MAX_CELLS.toLocaleString("en-US")} cells`,
            CSV_HINT,
          );
      }
      earlierCells += rows * columns;
    }
    return brokenCells;
  });
}
