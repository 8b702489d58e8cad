/** JSON Lines, a JSON array, or objects one after another: whichever the file holds, as a stream. */
import { jsonMembers } from "../../../benchmark-store/json.js";
import { messageOf } from "../../support/refusal.js";
import { badTest, MOST_TEST_BYTES, type Row, textChunks, tooLarge } from "./rows.js";

const MOST_DEPTH = 1000;
const SHAPE_HINT = 'Write each test as an object, such as {"input": "2 3", "expected": "5"}.';

export async function* jsonRows(file: string): AsyncGenerator<Row[]> {
  const splitter = createSplitter(file);
  for await (const chunk of textChunks(file)) yield splitter.push(chunk);
  splitter.end();
}

function rowOf(json: string, file: string, line: number): Row {
  try {
    JSON.parse(json);
  } catch (error) {
    throw badTest(`${file}:${line}`, `this test is not valid JSON: ${messageOf(error)}`);
  }
  const members = jsonMembers(json);
  return { line, names: members.map(([name]) => name), values: members.map(([, value]) => value) };
}

/** Finds where each object ends, by its braces. `JSON.parse` judges what lies between. */
function createSplitter(file: string) {
  let line = 1;
  let inArray = false;
  let depth = 0;
  let inString = false;
  let escaped = false;
  /** What earlier chunks held of the object now open, and the line where it began. */
  let begun = "";
  let firstLine = 1;

  function between(char: string): void {
    if (char === (inArray ? "]" : "[")) inArray = !inArray;
    else if (!" \t\r\n,".includes(char)) {
      throw badTest(
        `${file}:${line}`,
        `found ${JSON.stringify(char)} where a test should begin with {`,
        SHAPE_HINT,
      );
    }
  }

  function push(chunk: string): Row[] {
    const rows: Row[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at] as string;
      if (inString) {
        if (char === "\n") throw badTest(`${file}:${line}`, "a string is not closed by the end of the line");
        inString = escaped || char !== '"';
        escaped = !escaped && char === "\\";
      } else if (char === "\n") line++;
      else if (depth === 0 && char !== "{") between(char);
      else if (char === '"') inString = true;
      else if (char === "{" || char === "[") {
        if (depth++ === 0) [start, firstLine] = [at, line];
        if (depth > MOST_DEPTH)
          throw badTest(`${file}:${firstLine}`, `this test nests over ${MOST_DEPTH} deep`);
      } else if ((char === "}" || char === "]") && --depth === 0) {
        rows.push(rowOf(begun + chunk.slice(start, at + 1), file, firstLine));
        begun = "";
      }
    }
    if (depth > 0) begun += chunk.slice(start);
    if (begun.length > MOST_TEST_BYTES) throw tooLarge(`${file}:${firstLine}`);
    return rows;
  }

  function end(): void {
    if (depth > 0)
      throw badTest(`${file}:${firstLine}`, "this test is not valid JSON: a bracket is never closed");
    if (inArray) throw badTest(`${file}:${line}`, "the array is never closed, so the file may be cut short");
  }

  return { push, end };
}
