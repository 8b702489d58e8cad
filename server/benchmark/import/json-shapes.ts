/** A JSON file that is one object is seldom one test. It holds the tests under a key, or is in another shape. */
import { jsonItems, jsonMembers } from "../../../benchmark-store/json.js";
import type { JsonText } from "../../../benchmark-store/test.js";
import { sampleList } from "../sample-list.js";
import { badTest, looseName, type ReadOptions, type Row } from "./rows.js";

const MAX_KEY_DEPTH = 3;
const ONE_TEST_HINT = "If it is one test, put it in a list: [{…}].";

/** The lists of objects within an object, each by its path of keys. */
function listsIn(members: [string, JsonText][], under: string[] = []): { key: string; items: JsonText[] }[] {
  return members.flatMap(([name, json]) => {
    const path = [...under, name];
    if (/^\[\s*\{/.test(json)) return [{ key: path.join("."), items: jsonItems(json) }];
    return json.startsWith("{") && path.length < MAX_KEY_DEPTH ? listsIn(jsonMembers(json), path) : [];
  });
}

export function objectRow(json: JsonText, line: number): Row {
  const members = jsonMembers(json);
  return { line, names: members.map(([name]) => name), values: members.map(([, value]) => value) };
}

/** The rows of a file whose only value is the object `row`. They are numbered from 1 in place of lines. */
export function rowsWithin(file: string, row: Row, options: ReadOptions): Row[] {
  const { key, wanted = [], onNote } = options;
  const known = new Set(wanted.map(looseName));
  const countKnown = (names: readonly string[]): number =>
    names.filter((name) => known.has(looseName(name))).length;
  const members = row.names.map((name, at): [string, JsonText] => [name, row.values[at] as JsonText]);
  const lists = listsIn(members.filter(([name]) => key || !known.has(looseName(name))));
  const keysOf = (found: typeof lists): string =>
    sampleList(found.map((list) => `"${list.key}"`)).describe("key");
  const keyHint = "Name the one that holds the tests with `--tests-key NAME`.";

  const fits = ({ items: [first = "{}"] }: (typeof lists)[number]): boolean =>
    countKnown(objectRow(first, 1).names) > countKnown(row.names);
  let chosen = key ? lists.filter((list) => list.key === key) : lists.filter(fits);
  if (key && chosen.length === 0)
    throw badTest(
      file,
      `there is no list of tests under "${key}". There are lists under ${keysOf(lists)}`,
      keyHint,
    );
  // With fields that fit nothing, the lists still show which fields there are.
  if (chosen.length === 0 && countKnown(row.names) === 0) chosen = lists;
  if (chosen.length > 1) throw badTest(file, `the tests could be under any of ${keysOf(chosen)}`, keyHint);

  const [list] = chosen;
  if (!list) return [requireOneTest(file, row, options)];
  if (!key) onNote?.(`${file}: the tests are those under "${list.key}".`);
  return list.items.map((json, at) => {
    if (json.startsWith("{")) return objectRow(json, at + 1);
    throw badTest(file, `item ${at + 1} under "${list.key}" is not an object`);
  });
}

/** Refuses columns, as pandas and others write them, and an object of tests by their ids. */
function requireOneTest(file: string, row: Row, { wanted = [], onWarning }: ReadOptions): Row {
  const known = new Set(wanted.map(looseName));
  const fields = row.values.filter((_, at) => known.has(looseName(row.names[at] as string)));
  const hint = `Write one object for each test; in pandas, that is to_json(orient="records"). ${ONE_TEST_HINT}`;
  const holdsFields = (json: JsonText): boolean =>
    json.startsWith("{") && objectRow(json, 1).names.some((name) => known.has(looseName(name)));
  if (fields.length === 0 && row.values.length > 0 && row.values.every(holdsFields))
    throw badTest(file, "it is one object with a test under each key", hint);

  const columns = fields.length > 0 ? fields : row.values;
  const sizes = new Set(columns.map((json) => (/^[[{]/.test(json) ? jsonItems(json).length : 0)));
  const isNumbered = columns.every((json) => /^\{\s*"\d+"\s*:/.test(json));
  const areLists = columns.every((json) => json.startsWith("["));
  if (sizes.size !== 1 || Math.max(...sizes) < 2 || !(isNumbered || areLists)) return row;
  const problem = "it is one object whose fields look like columns, with an item for each test";
  // One line of JSON Lines may well be one test of lists.
  if (isNumbered || /\.json(\.gz)?$/i.test(file)) throw badTest(file, problem, hint);
  onWarning?.(`${file}: ${problem}, but it was read as one test. ${hint}`);
  return row;
}
