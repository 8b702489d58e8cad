import { compactJson } from "../../../benchmark-store/json.js";
import { type Test, type Value, valueText } from "../../../benchmark-store/test.js";
import { isFolder } from "../../support/paths.js";
import { quoted } from "../../support/text.js";
import { needsExpected, whyInvalid } from "../fitness.js";
import { createTestChecker } from "../test-warnings.js";
import { createFieldReader, fieldNames, type Source } from "./fields.js";
import { folderTests } from "./folder.js";
import { whyNotJson } from "./json-rows.js";
import { FORMATS_HINT, isTable, readRows } from "./read-rows.js";
import { badTest, type ReadOptions, type Row } from "./rows.js";

/**
 * Streams the tests of an owner's file or folder, in groups, and checks each. Public examples may lack
 * the ids, the topics and the key that the sheet names.
 */
export async function* readTests(source: Source, { examples = false } = {}): AsyncGenerator<Test[]> {
  const { file, terms, onNote, onWarning, onProgress } = source;
  const options: ReadOptions = {
    wanted: fieldNames(terms.fields),
    encoding: terms.encoding,
    key: examples ? null : terms.key,
    header: terms.header,
    quotes: terms.quotes,
    exact: terms.grader === "exact",
    onNote,
    onWarning,
  };
  const isAllText = isFolder(file) || isTable(file);
  const checker = onWarning && createTestChecker({ ...source, isTable: isTable(file) });
  const ids = new Set<string>();

  function admit(test: Test, where: () => string): Test {
    if (ids.has(test.id))
      throw badTest(where(), `the id "${test.id}" was used before`, "Give each test its own id.");
    ids.add(test.id);
    if (isAllText && terms.grader === "json" && needsExpected(terms) && test.expected) {
      test.expected = parsedJson(test.expected, where());
    }
    const reason = whyInvalid(test, terms);
    if (reason) throw badTest(where(), `test ${test.id} cannot be used: ${reason}`);
    checker?.add(test);
    source.onTest?.(test);
    if (ids.size === 1 && !examples) onProgress?.(`The first test, as stored: ${describeTest(test)}`);
    return test;
  }

  if (isFolder(file)) {
    for (const { test, where } of folderTests(file, options)) yield [admit(test, () => where)];
  } else {
    const fields = createFieldReader(source);
    const testOf = (row: Row) => admit(fields.testOf(row, ids.size + 1), () => `${file}:${row.line}`);
    for await (const rows of readRows(file, options)) {
      if (terms.fields.files.length === 0) yield rows.map(testOf);
      else for (const row of rows) yield [testOf(row)]; // each may bring large files
    }
    if (ids.size > 0 && !examples) fields.requireNamedFields();
  }
  if (ids.size === 0) throw badTest(file, "it holds no tests", FORMATS_HINT);
  for (const warning of checker?.warnings() ?? [])
    onWarning?.(examples ? `In the examples: ${warning}` : warning);
}

function describeTest({ id, input, expected, topic }: Test): string {
  const shown = (value: Value): string =>
    typeof value === "string" ? quoted(valueText(value)) : `${value.length} bytes`;
  const parts = [`id ${quoted(id)}`, `input ${shown(input)}`];
  if (expected !== undefined) parts.push(`expected ${shown(expected)}`);
  if (topic !== undefined) parts.push(`topic ${quoted(topic)}`);
  return parts.join(", ");
}

function parsedJson(expected: Value, where: string): Value {
  const text = valueText(expected);
  const reason = whyNotJson(text);
  if (reason) throw badTest(where, `the json grader needs an expected answer that is JSON: ${reason}`);
  return compactJson(text);
}
