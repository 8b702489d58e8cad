/** JSON Lines, a JSON array, or objects one after another: whichever the file holds, as a stream. */
import {
  createObjectSplitter,
  jsonMembers,
  MAX_JSON_DEPTH,
  type SplitFault,
} from "../../../benchmark-store/json.js";
import { messageOf } from "../../support/refusal.js";
import { badTest, MOST_TEST_BYTES, type Row, textChunks, tooLarge } from "./rows.js";

const SHAPE_HINT = 'Write each test as an object, such as {"input": "2 3", "expected": "5"}.';

const FAULTS: Record<Exclude<SplitFault, "stray" | "too_long">, string> = {
  open_string: "a string is not closed by the end of the line",
  too_deep: `this test nests over ${MAX_JSON_DEPTH} deep`,
  open_bracket: "this test is not valid JSON: a bracket is never closed",
  open_array: "the array is never closed, so the file may be cut short",
};

export async function* jsonRows(file: string): AsyncGenerator<Row[]> {
  const rows: Row[] = [];
  const splitter = createObjectSplitter(MOST_TEST_BYTES, {
    onObject: (json, line) => void rows.push(rowOf(json, file, line)),
    onFault(fault, line, found) {
      const where = `${file}:${line}`;
      if (fault === "too_long") throw tooLarge(where);
      if (fault !== "stray") throw badTest(where, FAULTS[fault]);
      throw badTest(where, `found ${JSON.stringify(found)} where a test should begin with {`, SHAPE_HINT);
    },
  });
  for await (const chunk of textChunks(file)) {
    splitter.push(chunk);
    yield rows.splice(0);
  }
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
