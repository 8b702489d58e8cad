/** Finds where a table's tests begin, and what its columns are called. */
import { badTest, looseName, type ReadOptions } from "./rows.js";

export interface Header {
  /** A column that the owner gave by number is named by that number. */
  names: string[];
  /** The header as it is written. Null if there is none. */
  cells: string[] | null;
  /** How many records lie above the header, or above the first test if there is none. */
  titles: number;
}

/** How many records at the top are searched for the header. */
export const MAX_TITLE_ROWS = 100;
/** Titles are narrower than the table. This many full rows above a header are tests. */
const TOO_MANY_FULL_ROWS = 3;
const USUAL_NAME =
  /^(input|in|question|prompt|problem|query|text|expected|output|out|answer|label|target|solution|result)s?$/;
const NAME_LIKE = /^[\p{L}_][\p{L}\d_ .-]{0,39}$/u;
const BY_NUMBER_HINT =
  "Give it a header, or give columns by number, as in `--input-field 1 --expected-field 2`.";

export const isBlank = (cell: string): boolean => cell.trim() === "";
const filled = (cells: string[]): number => cells.filter((cell) => !isBlank(cell)).length;
const isNumber = (name: string): boolean => /^\d+$/.test(name);

/** The commonest number of cells in a record, and the share of the records that have it. */
export function usualWidth(records: string[][]): { width: number; share: number } {
  const widths = records.filter(filled).map(({ length }) => length);
  const count = (width: number): number => widths.filter((each) => each === width).length;
  const [width = 0] = [...new Set(widths)].sort((a, b) => count(b) - count(a) || b - a);
  return { width, share: count(width) / (widths.length || 1) };
}

/** The first record that names most of the `wanted` fields, and how many it names. */
function bestMatch(records: string[][], wanted: string[]): { index: number; matches: number } {
  const known = new Set(wanted.map(looseName));
  const counts = records.map((cells) => new Set(cells.map(looseName).filter((name) => known.has(name))).size);
  const matches = Math.max(0, ...counts);
  return { index: counts.indexOf(matches), matches };
}

/** How many of the wanted fields one record names. Numbers do not count, since data holds them too. */
export const namedFields = (records: string[][], wanted: string[] = []): number =>
  bestMatch(
    records,
    wanted.filter((name) => !isNumber(name)),
  ).matches;

/** `records` are those at the top of the table. */
export function findHeader(file: string, records: string[][], options: ReadOptions): Header {
  const { wanted = [], header: hasHeader = null } = options;
  const { width } = usualWidth(records);
  const firstFull = Math.max(
    0,
    records.findIndex((cells) => cells.length >= width && filled(cells) >= Math.min(2, width)),
  );
  const numbers = wanted.filter(isNumber);
  const areColumns =
    numbers.length > 0 && numbers.every((name) => Number(name) >= 1 && Number(name) <= width);
  const named = bestMatch(records, areColumns ? wanted.filter((name) => !isNumber(name)) : wanted);
  // With columns by number, a cell further down that says "id" or "topic" is data.
  const isNamed = named.matches > 0 && (!areColumns || named.matches > 1 || named.index <= firstFull);
  const titles = isNamed && hasHeader !== false ? named.index : firstFull;
  const cells = records[titles] ?? [];

  const isHeader =
    hasHeader ?? (!areColumns || isNamed || looksLikeHeader(file, records.slice(titles), numbers, options));
  if (!isHeader)
    return { names: Array.from({ length: width }, (_, at) => String(at + 1)), cells: null, titles };

  const fullRows = records
    .slice(0, titles)
    .filter((above) => filled(above) >= Math.max(2, filled(cells))).length;
  if (fullRows >= (numbers.length > 0 ? 1 : TOO_MANY_FULL_ROWS)) {
    const problem = `it seems to have no header: row ${titles + 1} holds the fields' names, but the rows above it look like tests`;
    throw badTest(file, problem, BY_NUMBER_HINT);
  }
  if (fullRows > 0)
    options.onWarning?.(
      `${file}: the header is row ${titles + 1}. The rows above it were passed over, though some are as wide as a test.`,
    );
  const byNumber = areColumns && !numbers.every((name) => cells.map(looseName).includes(name));
  const names = cells.map((name, at) =>
    byNumber && numbers.includes(String(at + 1)) ? String(at + 1) : name,
  );
  return { names, cells, titles };
}

/** For a table whose columns are given by number. */
function looksLikeHeader(
  file: string,
  [first = [], ...others]: string[][],
  numbers: string[],
  { onWarning, onNote }: ReadOptions,
): boolean {
  const names = first.map(looseName);
  if ([0, 1].some((from) => names.every((name, at) => name === String(at + from)))) {
    const problem = "its first row may be a test, or a header that numbers the columns";
    throw badTest(file, problem, "Say which with `--header yes` or `--header no`.");
  }
  const rows = others.filter(filled);
  if (names.every((name) => NAME_LIKE.test(name) || name === "")) {
    if (numbers.some((number) => USUAL_NAME.test(names[Number(number) - 1] ?? ""))) return true;
    const isUnlikeTheRest = (name: string, at: number): boolean =>
      name !== "" && rows.every((cells) => !NAME_LIKE.test(cells[at]?.trim() ?? ""));
    if (rows.length > 1 && names.some(isUnlikeTheRest)) {
      onWarning?.(`${file}: the first row was taken for a header. If it is a test, give \`--header no\`.`);
      return true;
    }
  }
  onNote?.(`${file}: the first row was read as a test. If it is a header, give \`--header yes\`.`);
  return false;
}
