import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import t from "tap";
import { readTests } from "#server/benchmark/import/read-tests.js";
import { Refusal } from "#server/support/refusal.js";
import { parseYaml } from "#server/support/yaml.js";
import { Sheet, SheetFile } from "#server/task/sheet.js";
import { jsonLines, tempDir, writeFiles } from "../support/files.js";

async function read(dir, tests, benchmark = {}) {
  const terms = Sheet.parse({ benchmark: { tests, ...benchmark } }).benchmark;
  const all = [];
  for await (const group of readTests({ file: join(dir, tests), terms, dir })) all.push(...group);
  return all;
}

const readOne = (t, name, content, benchmark) => read(tempDir(t, { [name]: content }), name, benchmark);

const ROWS = [
  { id: "a", input: "x, y", expected: "007", topic: "pairs" },
  { id: "b", input: 'say "é"\nagain', expected: "", topic: "quotes" },
];
const CLEAN = ROWS.map((row) => ({
  ...row,
  input: JSON.stringify(row.input),
  expected: JSON.stringify(row.expected),
}));
const CSV = 'id,input,expected,topic\na,"x, y",007,pairs\nb,"say ""é""\nagain",,quotes\n';
const separated = (by) => CSV.replace(/,(?! )/g, by);

await t.test("a file as people save it gives the same tests as a clean one", async (t) => {
  const files = {
    "clean.jsonl": jsonLines(ROWS),
    "windows.jsonl": `\uFEFF${jsonLines(ROWS).replaceAll("\n", "\r\n\r\n")}`,
    "escaped.jsonl": jsonLines(ROWS).replace("é", "\\u00e9").replaceAll('":', '": '),
    "an-array.jsonl": JSON.stringify(ROWS),
    "indented.json": JSON.stringify(ROWS, null, "\t"),
    "lines.json": jsonLines(ROWS),
    "packed.JSONL.GZ": gzipSync(jsonLines(ROWS)),
    "clean.csv": CSV,
    "packed.csv.gz": gzipSync(CSV),
    "excel.csv": `\uFEFFsep=;\r\n${separated(";").replaceAll("\n", "\r\n")};;;\r\n`,
    "tabs.tsv": separated("\t"),
    "tabs.csv": separated("\t"),
    "typed.csv": separated(", "),
    "titled.csv": `My tests, by input\n,,,\n\n${CSV.replace("id,input,expected", "ID, Input ,EXPECTED")}`,
    "two-exports.csv": CSV.replace("\nb,", "\n\nid,input,expected,topic\nb,"),
  };
  for (const [name, content] of Object.entries(files))
    t.strictSame(await readOne(t, name, content), CLEAN, name);
});

await t.test("numbers keep every digit, ids are text, and several inputs are one object", async (t) => {
  const lines =
    '{"id": 12345678901234567890, "a": 0.10000000000000000001, "b": [1.0, {"__proto__": 1e999}], "expected": null}\n{"b": 1, "a": 2, "expected": 3}';
  t.match(await readOne(t, "t.jsonl", lines, { fields: { input: ["a", "b"] } }), [
    {
      id: "12345678901234567890",
      input: '{"a":0.10000000000000000001,"b":[1.0,{"__proto__":1e999}]}',
      expected: "null",
    },
    { id: "2", input: '{"a":2,"b":1}', expected: "3" },
  ]);
});

await t.test("the json grader parses what a table expects, and a command grader needs nothing", async (t) => {
  t.equal(
    (await readOne(t, "t.csv", 'input,expected\n1,"[1, 2.50]"', { grader: "json" }))[0].expected,
    "[1,2.50]",
  );
  t.equal((await readOne(t, "t.csv", "input\n1", { grader: { command: ["true"] } }))[0].expected, undefined);
});

await t.test("a folder pairs inputs with answers, in natural order, keeping bytes", async (t) => {
  const bytes = Buffer.from([0xff, 0, 1]);
  const dir = tempDir(t, {
    "t/10.in": bytes,
    "t/10.ans": "b",
    "t/2.in": "a\r\n",
    "t/2.OUT": "\uFEFFA",
    "t/._2.in": "",
    "t/README": "",
  });
  t.strictSame(await read(dir, "t"), [
    { id: "2", input: '"a\\r\\n"', expected: '"A"' },
    { id: "10", input: bytes, expected: '"b"' },
  ]);
  await t.rejects(read(dir, "t", { interface: "jsonl" }), /10\.in: .*not UTF-8/);
  await t.rejects(read(writeFiles(dir, { "t/3.in": "" }), "t"), /3\.in: .*no expected answer/);
  await t.rejects(read(writeFiles(dir, { "t/2.ans": "" }), "t"), /also the expected of test 2/);
});

await t.test("a file column is kept under a name that tells only its extension", async (t) => {
  const dir = tempDir(t, {
    "d/t.csv": "input,photo,expected\nwhat?,img\\cat.png,cat",
    "d/img/cat.png": "pixels",
  });
  const [{ input, files }] = await read(dir, "d/t.csv", { fields: { files: ["photo"] } });
  const { photo, ...rest } = JSON.parse(input);
  t.match(photo, /^[0-9a-f]{64}\.png$/);
  t.strictSame([rest, files], [{ input: "what?" }, { [photo]: Buffer.from("pixels") }]);
  await t.rejects(
    read(dir, "d/t.csv", { fields: { files: ["input"] } }),
    /t\.csv:2: the field "input" names what\?, which does not/,
  );
});

await t.test("a refusal names the file, the line and the field", async (t) => {
  const good = '{"input":1,"expected":1}\n';
  const cases = [
    [
      "t.jsonl",
      `${good}\n{"question":1,"answer":2}`,
      /t\.jsonl:3: there is no field "input"\. Found: "question", "answer"/,
    ],
    [
      "t.csv",
      "Title\nquestion;answer\n1;2",
      /t\.csv:3: there is no field "input"\. Found: "question", "answer"/,
    ],
    ["t.jsonl", good, /no field "section"\. Found: "input", "expected"/, { fields: { topic: "section" } }],
    ["t.jsonl", `${good}{"id":1,"input":2,"expected":1}`, /:2: the id "1" was used before/],
    ["t.jsonl", `${good}{"input":1,"input":2,"expected":1}`, /:2: the field "input" is there twice/],
    ["t.jsonl", `${good}{"input":1,"expected":1\n${good}`, /:2: .*never closed/],
    ["t.jsonl", `${good}{"input":NaN,"expected":1}`, /:2: this test is not valid JSON/],
    ["t.jsonl", `{"input":${"[".repeat(5000)}`, /:1: this test nests over/],
    ["t.json", `[${good}`, /may be cut short/],
    ["t.json", "[1, 2]", /:1: found "1" where a test should begin/],
    ["t.csv", 'input,expected\n"a\nb",1\n1,2,3', /:4: this row has 3 cells, but the header has 2/],
    ["t.csv", "input,expected\n1,2\nTotal: 1", /:3: this row ends before the column "expected"/],
    ["t.csv", 'input,expected\n"open,1\n5" disk,2', /:2: a quote opens a cell/],
    ["t.csv", 'input,expected\n1,2\n"open,1\n', /row 3: a quote opens a cell/],
    ["t.csv", "input;expected\n1;1,5", /:2: .*number grader needs .* not "1,5"/, { grader: "number" }],
    ["t.csv", "input,expected\n1,yes", /:2: the json grader needs/, { grader: "json" }],
    ["t.csv", Buffer.from("input,expected\né,1", "latin1"), /t\.csv is not UTF-8/],
    ["t.csv", "input,expected\n", /holds no tests/],
    ["t.csv.gz", gzipSync(CSV).subarray(0, 30), /not a whole gzip file/],
    ["t.xls", "PK", /names no format/],
    ["t.xlsx", "PK", /not a whole .xlsx workbook/],
    ["t.parquet", "PAR1", /not a whole Parquet file/],
  ];
  for (const [name, content, message, benchmark] of cases) {
    await t.rejects(readOne(t, name, content, benchmark), { message, hint: /\w/ }, message.source);
  }
});

await t.test("tests that span the chunks of a large file arrive whole", async (t) => {
  const rows = Array.from({ length: 6 }, (_, n) => ({ input: `${n}é"\\`.repeat(30_011), expected: "x" }));
  const tests = await readOne(t, "t.jsonl", jsonLines(rows));
  t.ok(tests.length === rows.length && tests.every(({ input }, n) => JSON.parse(input) === rows[n].input));
});

await t.test("any JSON value comes through as JSON.stringify writes it", async (t) => {
  const dir = tempDir(t);
  const property = fc.asyncProperty(fc.jsonValue({ stringUnit: "binary" }), async (input) => {
    const [test] = await read(
      writeFiles(dir, { "t.json": JSON.stringify([{ input, expected: 1 }], null, 1) }),
      "t.json",
    );
    return test.input === JSON.stringify(input);
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 200 }));
});

/** `text` with a few pieces cut out or put in. */
const mangled = (text, pieces) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(6), fc.constantFrom("", ...pieces)), { maxLength: 5 })
    .map((edits) =>
      edits.reduce((now, [at, cut, piece]) => now.slice(0, at) + piece + now.slice(at + cut), text),
    );

const isClearRefusal = (error) =>
  error instanceof Refusal && error.message.includes("fuzzed") && error.hint !== "";

await t.test("mangled test files are read or clearly refused", async (t) => {
  const dir = tempDir(t);
  const pieces = [
    '"',
    "\\",
    "\n",
    "\r",
    "\0",
    "\t",
    ",",
    ";",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\uFEFF",
    "id",
    "null",
    " ",
  ];
  for (const [name, text] of [
    ["fuzzed.csv", CSV],
    ["fuzzed.json", JSON.stringify(ROWS)],
    ["fuzzed.jsonl", jsonLines(ROWS)],
  ]) {
    const property = fc.asyncProperty(mangled(text, pieces), (content) =>
      read(writeFiles(dir, { [name]: content }), name).then((tests) => tests.length > 0, isClearRefusal),
    );
    await t.resolves(fc.assert(property, { seed: 2, numRuns: 400 }), name);
  }
});

await t.test("mangled sheets are read or clearly refused", async (t) => {
  const sheet =
    "budget: 3\nbenchmark:\n  tests: t.csv\n  fields: { input: [a, b] }\n  grader: { command: [g] }\nlimits:\n  test_seconds: 0.5\nserver: { public_url: 'http://a/b' }\n";
  const pieces = [
    ":",
    "\n",
    "\t",
    "  ",
    "- ",
    "*a",
    "&a ",
    "!!binary ",
    "? ",
    "{",
    "[",
    "'",
    "#",
    "~",
    ".inf",
    "---\n",
    "<<: ",
    "__proto__: 1\n",
  ];
  const property = fc.property(mangled(sheet, pieces), (text) => {
    try {
      return parseYaml(SheetFile, text, "fuzzed.yaml").limits.test_seconds > 0;
    } catch (error) {
      return isClearRefusal(error);
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 800 }));
});
