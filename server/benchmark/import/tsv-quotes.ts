/**
 * Tab-separated files are written in two ways. Spreadsheets put quotes around cells, as in CSV. Scripts join
 * cells with tabs, and a quote is then text. Reading one as the other drops quotes or merges rows.
 */

import type { Header } from "./header.js";
import { MAX_TEST_BYTES, type ReadOptions, textChunks } from "./rows.js";

/** What the file's lines show when they are split at every tab. */
interface Evidence {
  /** A quote that a spreadsheet would not have left there. */
  stray: boolean;
  /** A cell that opens a quote and does not close it. */
  open: boolean;
  /** A line with another number of cells than the header. */
  ragged: boolean;
  /** A cell in quotes, with quotes doubled inside it. */
  doubled: boolean;
  /** A cell in quotes, with a comma or semicolon. */
  separator: boolean;
  /** A cell in quotes, with nothing that needs them. */
  needless: boolean;
}

function weighCell(cell: string, evidence: Partial<Evidence>): void {
  const isEnclosed = cell.length > 1 && cell.startsWith('"') && cell.endsWith('"');
  const inner = cell.slice(1, -1);
  if (isEnclosed && !inner.replaceAll('""', "").includes('"')) {
    evidence[inner.includes('"') ? "doubled" : /[,;]/.test(inner) ? "separator" : "needless"] = true;
    return;
  }
  evidence.stray = true;
  if (cell.startsWith('"') && !cell.slice(1).replaceAll('""', "").includes('"')) evidence.open = true;
}

/** Whether quotes enclose the cells of a tab-separated file. */
export async function hasQuotedCells(file: string, header: Header, options: ReadOptions): Promise<boolean> {
  const evidence: Partial<Evidence> = {};
  let index = 0;
  let hasQuotedHeader = false;
  function weighLine(line: string): void {
    const position = index++ - header.titles;
    if (position < 0 || line.trim() === "") return;
    if (position === 0 && header.cells) hasQuotedHeader = line.includes('"');
    const cells = line.split("\t", header.names.length + 1);
    if (cells.length !== header.names.length || cells.length === 1) evidence.ragged = true;
    for (const cell of cells) if (cell.includes('"')) weighCell(cell, evidence);
  }

  let rest = "";
  for await (const chunk of textChunks(file, options.encoding)) {
    const end = Math.max(chunk.lastIndexOf("\n"), chunk.endsWith("\r") ? -1 : chunk.lastIndexOf("\r")) + 1;
    if (end > 0)
      (rest + chunk.slice(0, end))
        .split(/\r\n?|\n/)
        .slice(0, -1)
        .forEach(weighLine);
    rest = end > 0 ? chunk.slice(end) : rest + chunk;
    if (rest.length > MAX_TEST_BYTES) return true; // which the reader refuses
  }
  weighLine(rest);

  const { stray, open, ragged, doubled, separator, needless } = evidence;
  if (hasQuotedHeader || (open && ragged) || (doubled && !stray)) return true;
  const isQuoted = !stray && !needless;
  const message = isQuoted
    ? `${file}: quotes around cells were removed. If they are part of the text, give \`--quotes no\`.`
    : `${file}: quotes were kept as part of the text. If they only enclose cells, give \`--quotes yes\`.`;
  if (stray ? doubled || open : separator || needless) options.onWarning?.(message);
  else if (stray) options.onNote?.(message);
  return isQuoted;
}
