import { compactJson } from "../../../benchmark-store/json.js";
import { type Test, textValue, type Value, valueText } from "../../../benchmark-store/test.js";
import { isFolder } from "../../support/paths.js";
import { messageOf } from "../../support/refusal.js";
import { plural, truncate } from "../../support/text.js";
import { needsExpected, unfitness } from "../fitness.js";
import { createFieldReader, fieldNames, type Source } from "./fields.js";
import { folderTests } from "./folder.js";
import { jsonRows } from "./json-rows.js";
import { badTest, type Row } from "./rows.js";

const EMPTY = textValue("");
const FORMATS_HINT =
  "Give a .jsonl, .json, .csv or .tsv file, or a folder of NAME.in and NAME.out. From a spreadsheet, save as CSV UTF-8.";

/**
 * Streams the tests of an owner's file or folder, in groups. Public examples may lack the ids and
 * topics that the sheet names.
 */
export async function* readTests(source: Source, { examples = false } = {}): AsyncGenerator<Test[]> {
  const { file, terms } = source;
  const exact = terms.grader === "exact";
  const ids = new Set<string>();

  function admit(test: Test, where: () => string, format: "json" | "text"): Test {
    if (ids.has(test.id))
      throw badTest(where(), `the id "${test.id}" was used before`, "Give each test its own id.");
    ids.add(test.id);
    if (format === "text" && terms.grader === "json" && needsExpected(terms) && test.expected) {
      test.expected = parsedJson(test.expected, where());
    }
    const reason = unfitness(test, terms);
    if (reason) throw badTest(where(), `test ${test.id} cannot be passed: ${reason}`);
    return test;
  }

  async function* fromRows(groups: AsyncIterable<Row[]>, format: "json" | "text"): AsyncGenerator<Test[]> {
    const fields = createFieldReader(source);
    const testOf = (row: Row) => admit(fields.testOf(row, ids.size + 1), () => `${file}:${row.line}`, format);
    for await (const rows of groups) {
      if (terms.fields.files.length === 0) yield rows.map(testOf);
      else for (const row of rows) yield [testOf(row)]; // each may bring large files
    }
    if (ids.size > 0 && !examples) fields.requireNamedFields();
  }

  if (isFolder(file)) {
    for (const { test, where } of folderTests(file, exact)) yield [admit(test, () => where, "text")];
  } else if (/\.(jsonl?|ndjson)(\.gz)?$/i.test(file)) {
    yield* fromRows(jsonRows(file), "json");
  } else if (/\.[ct]sv(\.gz)?$/i.test(file)) {
    const { tableRows } = await import("./table-rows.js");
    yield* warningOfBlanks(fromRows(tableRows(file, fieldNames(terms.fields), exact), "text"), source);
  } else {
    throw badTest(file, "its ending names no format that Holdout reads", FORMATS_HINT);
  }
  if (ids.size === 0) throw badTest(file, "it holds no tests", FORMATS_HINT);
}

/** In a table, an answer that is empty looks just like one that was never filled in. */
async function* warningOfBlanks(groups: AsyncIterable<Test[]>, source: Source): AsyncGenerator<Test[]> {
  const blank: string[] = [];
  for await (const tests of groups) {
    for (const { id, expected } of tests) if (expected === EMPTY) blank.push(id);
    yield tests;
  }
  if (blank.length === 0 || !needsExpected(source.terms)) return;
  source.onWarning?.(
    `Only an empty answer passes ${plural(blank.length, "test")}: ${truncate(blank.join(", "), 200)}. ` +
      "If a cell was left blank by mistake, see `holdout admin layers retire --help`.",
  );
}

function parsedJson(expected: Value, where: string): Value {
  const text = valueText(expected);
  try {
    JSON.parse(text);
  } catch (error) {
    throw badTest(where, `the json grader needs an expected answer that is JSON: ${messageOf(error)}`);
  }
  return compactJson(text);
}
