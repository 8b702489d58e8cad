import { zipOf } from "./zip.js";

const MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/**
 * An .xlsx file of `worksheets` (name → rows), with its text in a shared table as Excel keeps it. A cell is
 * text, a number, null, or `{ xml, attributes }`. Style 1 is a date. `more` replaces or adds parts of the zip.
 */
export function workbookOf(worksheets, more = {}) {
  const strings = new Map();
  function cellXml(cell, address) {
    if (cell === null || cell === "") return "";
    if (typeof cell === "number") return `<c r="${address}"><v>${cell}</v></c>`;
    if (typeof cell === "object") return `<c r="${address}"${cell.attributes ?? ""}>${cell.xml}</c>`;
    if (!strings.has(cell)) strings.set(cell, strings.size);
    return `<c r="${address}" t="s"><v>${strings.get(cell)}</v></c>`;
  }
  const rowXml = (cells, row) =>
    `<row r="${row + 1}">${cells.map((cell, at) => cellXml(cell, String.fromCharCode(65 + at) + (row + 1))).join("")}</row>`;
  const sheets = Object.entries(worksheets).map(([name, rows], at) => ({
    name,
    id: at + 1,
    xml: worksheetXml(rows.map(rowXml).join("")),
  }));
  const relation = (id, type, target) =>
    `<Relationship Id="${id}" Type="${RELATIONS}/${type}" Target="${target}"/>`;
  return zipOf({
    "xl/workbook.xml": `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}"><sheets>${sheets
      .map(({ name, id }) => `<sheet name="${name}" sheetId="${id}" r:id="rId${id}"/>`)
      .join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${[
      ...sheets.map(({ id }) => relation(`rId${id}`, "worksheet", `worksheets/sheet${id}.xml`)),
      relation("strings", "sharedStrings", "sharedStrings.xml"),
      relation("styles", "styles", "styles.xml"),
    ].join("")}</Relationships>`,
    "xl/styles.xml": `<styleSheet xmlns="${MAIN}"><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
    "xl/sharedStrings.xml": `<sst xmlns="${MAIN}">${[...strings.keys()]
      .map((text) => `<si><t xml:space="preserve">${escaped(text)}</t></si>`)
      .join("")}</sst>`,
    ...Object.fromEntries(sheets.map(({ id, xml }) => [`xl/worksheets/sheet${id}.xml`, xml])),
    ...more,
  });
}

export const worksheetXml = (rowsXml) =>
  `<worksheet xmlns="${MAIN}"><sheetData>${rowsXml}</sheetData></worksheet>`;
