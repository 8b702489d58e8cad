/** JSON Lines, a JSON array, or objects one after another: whichever the file holds, as a stream. */
import { createObjectSplitter, MAX_JSON_DEPTH, type SplitFault } from "../../../benchmark-store/json.js";
import { MB } from "../../support/bytes.js";
import { messageOf } from "../../support/refusal.js";
import { MAX_TEST_MB } from "../fitness.js";
import { objectRow, rowsWithin } from "./json-shapes.js";
import {
  badTest,
  MAX_TEST_BYTES,
  type ReadOptions,
  ROWS_AT_ONCE,
  type Row,
  textChunks,
  tooLarge,
} from "./rows.js";

const SHAPE_HINT = 'Write each test as an object, such as {"input": "2 3", "expected": "5"}.';
const LARGE_OBJECT_HINT =
  "If it holds the tests under a key, write them as JSON Lines: jq -c '.KEY[]'. Otherwise look for a bracket left open.";

const FAULTS: Record<Exclude<SplitFault, "stray" | "too_long">, string> = {
  open_string: "a string is not closed by the end of the line",
  too_deep: `this test nests over ${MAX_JSON_DEPTH} deep`,
  open_bracket: "this test is not valid JSON: a bracket is never closed",
  open_array: "the array is never closed, so the file may be cut short",
};

export async function* jsonRows(file: string, options: ReadOptions): AsyncGenerator<Row[]> {
  const rows: Row[] = [];
  let firstCharacter = "";
  let hasYielded = false;
  const splitter = createObjectSplitter(MAX_TEST_BYTES, {
    onObject: (json, line) => void rows.push(rowOf(json, file, line)),
    onFault(fault, line, found) {
      const where = `${file}:${line}`;
      if (fault === "too_long" && !hasYielded && rows.length === 0 && firstCharacter === "{")
        throw badTest(where, `this object is over ${MAX_TEST_MB} MB`, LARGE_OBJECT_HINT);
      if (fault === "too_long") throw tooLarge(where);
      if (fault !== "stray") throw badTest(where, FAULTS[fault]);
      throw badTest(where, `found ${JSON.stringify(found)} where a test should begin with {`, SHAPE_HINT);
    },
  });
  for await (const chunk of textChunks(file, options.encoding)) {
    firstCharacter ||= chunk.trimStart().slice(0, 1);
    splitter.push(chunk);
    // The first object waits for a second, since alone it may hold all the tests.
    hasYielded ||= rows.length > 1;
    if (hasYielded) yield rows.splice(0);
  }
  splitter.end();
  const all = rows[0] && !hasYielded && firstCharacter === "{" ? rowsWithin(file, rows[0], options) : rows;
  for (let start = 0; start < all.length; start += ROWS_AT_ONCE) yield all.slice(start, start + ROWS_AT_ONCE);
}

function rowOf(json: string, file: string, line: number): Row {
  const reason = whyNotJson(json);
  if (reason) throw badTest(`${file}:${line}`, `this test is not valid JSON: ${reason}`);
  return objectRow(json, line);
}

/** Names the usual causes, which the parser's own message does not. */
export function whyNotJson(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    const outsideStrings = text.slice(0, MB).replace(/"(?:[^"\\]|\\.)*"?/g, '""');
    const [word] = /-?Infinity|NaN|True|False|None|'|\u00A0/.exec(outsideStrings) ?? [];
    if (!word) return messageOf(error);
    if (word === "\u00A0") return "it holds a no-break space (U+00A0) where a plain space belongs";
    if (/Infinity|NaN/.test(word))
      return `${word} is no number in JSON, though Python writes it. Write it as text, in quotes`;
    return `it holds ${word === "'" ? "single quotes" : word}, as Python prints values. Write them with json.dumps`;
  }
}
