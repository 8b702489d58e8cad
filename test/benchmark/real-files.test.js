/** Tests as people bring them: each loads right, or the cause is named. */
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { valueText } from "#benchmark-store/test.js";
import { readRows } from "#server/benchmark/import/read-rows.js";
import { readTests } from "#server/benchmark/import/read-tests.js";
import { parseYaml } from "#server/support/yaml.js";
import { Sheet, SheetFile } from "#server/task/sheet.js";
import { jsonLines, needsPublicData, publicData, tempDir } from "../support/files.js";
import { parquetOf } from "../support/parquet.js";
import { workbookOf, worksheetXml } from "../support/workbook.js";

/** Each test as `[input, expected]`, with all that the reader said. */
async function readPath(file, benchmark = {}) {
  const terms = Sheet.parse({ benchmark: { tests: file, ...benchmark } }).benchmark;
  const found = { tests: [], warnings: [], notes: [] };
  const listeners = {
    onWarning: (line) => found.warnings.push(line),
    onNote: (line) => found.notes.push(line),
    onProgress: (line) => found.notes.push(line),
  };
  for await (const group of readTests({ file, terms, dir: ".", outputMb: 0.1, ...listeners }))
    found.tests.push(...group);
  const pairs = found.tests.map(({ input, expected }) => [input, expected].map(valueText));
  return { ...found, pairs, notes: found.notes.join("\n") };
}

const read = (name, content, benchmark) => readPath(join(tempDir(t, { [name]: content }), name), benchmark);
const readFolder = (files, benchmark) => readPath(tempDir(t, files), benchmark);

/** The reading gives `pairs`, and warns only as `warnings` say. */
async function loads(t, reading, pairs, ...warnings) {
  const found = await reading;
  t.strictSame(found.pairs, pairs);
  t.equal(found.warnings.length, warnings.length, "warnings", { found: found.warnings });
  warnings.forEach((warning, at) => t.match(found.warnings[at], warning));
  return found;
}

const PAIRS = [
  ["ab", "AB"],
  ["é €", "É €"],
];
const ROWS = PAIRS.map(([input, expected]) => ({ input, expected }));
const TABLE = [["input", "expected"], ...PAIRS];
const CSV = TABLE.map((cells) => `${cells.join()}\n`).join("");
const BY_NUMBER = { fields: { input: "1", expected: "2" } };

await t.test("every format gives the same tests, and a clean file no warning", async (t) => {
  const files = [
    ["t.csv", CSV],
    ["t.csv", CSV.replaceAll(",", "|")],
    ["t.tsv", CSV.replaceAll(",", "\t")],
    ["t.jsonl", jsonLines(ROWS)],
    ["t.json", JSON.stringify({ name: "caps", authors: [{ name: "x" }], examples: ROWS }, null, 1)],
    ["t.json", JSON.stringify({ id: 7, data: { train: [ROWS[0]], test: ROWS } }), { key: "data.test" }],
    ["t.xlsx", workbookOf({ Notes: [["Read me"]], Tests: [["My tests"], [], ...TABLE] })],
    ["t.xlsx", workbookOf({ Train: TABLE.slice(0, 2), Test: TABLE }), { key: "test" }],
    ["t.xlsx", workbookOf({ Tests: PAIRS }), BY_NUMBER],
    ["t.parquet", parquetOf(ROWS, { rowGroupSize: 1 })],
    ["t.csv", Buffer.from(`\uFEFF${CSV}`, "utf16le"), { encoding: "UTF-16LE" }],
    ["t.csv", Buffer.from(CSV.replaceAll("€", "\x80"), "latin1"), { encoding: "windows-1252" }],
    ["t.csv", CSV, BY_NUMBER],
    ["t.csv", CSV.replace("input,expected", "word,shouted"), { ...BY_NUMBER, header: true }],
    ["t.csv", CSV.replace("input,expected", "2024,2025"), { fields: { input: "2024", expected: "2025" } }],
  ];
  for (const file of files) await loads(t, read(...file), PAIRS);
});

await t.test("what a table passes over is said, and the first test is shown", async (t) => {
  const table = 'Title\ninput,expected\nab,AB\n,\n" "," "\ninput,expected\ncd,CD\n';
  const { notes } = await loads(t, read("t.csv", table, { grader: "exact" }), [
    PAIRS[0],
    [" ", " "],
    ["cd", "CD"],
  ]);
  t.match(notes, 'The first test, as stored: id "1", input "ab", expected "AB"');
  t.match(notes, /1 title row: 1\.\n.*1 empty row: 4\.\n.*1 repeated header row: 6\./);
});

await t.test("a row of data is never taken for the header", async (t) => {
  const quiz = "2+2?,3,4,5,9,B\n3+4?,7,8,9,10,A\n2x3?,1,5,6,7,C\n";
  await loads(t, read("t.csv", quiz, { fields: { input: "1", expected: "6" } }), [
    ["2+2?", "B"],
    ["3+4?", "A"],
    ["2x3?", "C"],
  ]);
  await t.rejects(read("t.csv", quiz, { fields: { input: "7", expected: "8" } }), /seems to have no header/);
  await t.rejects(read("t.csv", quiz), { message: /no field "input"/, hint: /column's number/ });
  await t.rejects(read("t.csv", `a,1\nb,2\nc,3\n${CSV}`), /seems to have no header/);
  await t.rejects(read("t.csv", "1,2\n2,4\n", BY_NUMBER), { hint: /--header no/ });
  const doubles = [
    ["1", "2"],
    ["2", "4"],
  ];
  await loads(t, read("t.csv", "1,2\n2,4\n", { ...BY_NUMBER, header: false }), doubles);
  await loads(t, read("t.csv", "n,double\n1,2\n2,4\n", BY_NUMBER), doubles, /taken for a header/);
});

await t.test("quotes in a TSV neither vanish nor merge rows", async (t) => {
  const inputsOf = async (inputs, benchmark) => {
    const tsv = `input\texpected\n${inputs.map((input, at) => `${input}\t${at}\n`).join("")}`;
    const { pairs, warnings } = await read("t.tsv", tsv, benchmark);
    return [pairs.map(([input]) => input), warnings.length];
  };
  const raw = ['"hello"', '"a" and "b"', 'say "hi"', '""', '"x" y'];
  t.strictSame(await inputsOf(raw), [raw, 0]);
  t.strictSame(await inputsOf(['"open', "b", 'shut"']), [['"open', "b", 'shut"'], 1]);
  t.strictSame(await inputsOf(['"hello"', "b"]), [['"hello"', "b"], 1]);
  t.strictSame(await inputsOf(['"hello"', "b"], { quotes: true }), [["hello", "b"], 0]);
  t.strictSame(await inputsOf(['"say ""hi"""', '"a\nb"']), [['say "hi"', "a\nb"], 0]);
  await loads(t, read("t.tsv", '"input"\t"expected"\n"ab"\t"AB"\n'), [PAIRS[0]]);
});

await t.test("folders in the layouts of other judges", async (t) => {
  const layouts = [
    ["input/input00.txt", "output/output00.txt"],
    ["in/1.txt", "out/1.txt"],
    ["01", "01.a"],
    ["2.in.txt", "2.out.txt"],
    ["case1/input.txt", "case1/expected_output.txt"],
    ["1_input.txt", "1_output.txt"],
  ];
  for (const [input, output] of layouts)
    await loads(t, readFolder({ [input]: "ab", [output]: "AB", "README.md": "" }), [PAIRS[0]]);

  const topics = await readFolder({ "easy/1.in": "a", "easy/1.out": "A", "2.in": "b", "2.out": "B" });
  t.strictSame(
    topics.tests.map(({ id, topic }) => [id, topic]),
    [
      ["2", undefined],
      ["easy/1", "easy"],
    ],
  );
  const misnamed = { "1.in": "ab", "1.out": "AB", "2.inn": "b", "2.ot": "B" };
  await loads(t, readFolder(misnamed), [PAIRS[0]], /passed over 2 files: 2\.inn, 2\.ot/);
  await t.rejects(readFolder({ "a.question": "", "a.reply": "" }), /only 2 files: a\.question, a\.reply/);
  await t.rejects(readFolder({ "input/1.txt": "", "output/2.txt": "" }), /2\.txt: there is no input/);
});

await t.test("a trait of every input is mended, and a trait of some is kept", async (t) => {
  const folder = (first, second, benchmark) =>
    readFolder({ "1.in": first, "1.out": "1", "2.in": second, "2.out": "2" }, benchmark);
  const pairs = (...inputs) => inputs.map((input, at) => [input, String(at + 1)]);
  const { notes } = await loads(t, folder("\uFEFFa\r\n", "\uFEFFb"), pairs("a\n", "b"));
  t.match(notes, /saved with a byte order mark, so that was mended[^]*saved with Windows line ends/);
  await loads(
    t,
    folder("\uFEFFa", "b"),
    pairs("\uFEFFa", "b"),
    /only some inputs have a byte order mark.*1\.in/,
  );
  await loads(
    t,
    folder("a\n", "b\r\n"),
    pairs("a\n", "b\r\n"),
    /only some inputs have Windows line ends.*2\.in/,
  );
  await loads(t, folder("a\r\n", "b\r\n", { encoding: "bytes" }), pairs("a\r\n", "b\r\n"));
  await loads(t, folder(Buffer.of(0x80), "b", { encoding: "windows-1252" }), pairs("€", "b"));
  await t.rejects(folder("a", Buffer.from("\uFEFF4 4", "utf16le")), { message: /2\.in: it is UTF-16/ });
});

await t.test("a workbook's and Parquet's values arrive as they were written", async (t) => {
  const cells = [
    " a ",
    7,
    { xml: "<v>1.1000000000000001</v>" },
    { attributes: ' s="1"', xml: "<v>45322</v>" },
  ];
  const error = { attributes: ' t="e"', xml: "<f>1/0</f><v>#DIV/0!</v>" };
  await loads(
    t,
    read("t.xlsx", workbookOf({ Tests: [TABLE[0], ...[...cells, error].map((cell, at) => [cell, at])] })),
    [" a ", "7", "1.1", "2024-01-31", ""].map((input, at) => [input, String(at)]),
    /read as empty in 1 cell: A6/,
    /"input" holds 1 date/,
  );

  const row = { input: 2n ** 62n + 1n, expected: 0.1, list: { a: [1, null] } };
  const file = join(
    tempDir(t, { "t.parquet": parquetOf([row], { types: { expected: "FLOAT" } }) }),
    "t.parquet",
  );
  const rows = [];
  for await (const group of readRows(file)) rows.push(...group);
  t.strictSame(rows, [
    { line: 1, names: Object.keys(row), values: ["4611686018427387905", "0.1", '{"a":[1,null]}'] },
  ]);
});

await t.test("a refusal names the cause", async (t) => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 1500\n`;
  const sheet = "xl/worksheets/sheet1.xml";
  const corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>';
  const cases = [
    ["t.jsonl", pointer, /Git LFS[^]*git lfs pull/],
    ["t.parquet", pointer, /Git LFS/],
    ["t.jsonl", '{"input": "Infinity", "expected": [-Infinity]}', /-Infinity is no number in JSON/],
    ["t.jsonl", "{'input': 1, 'expected': 2}", /single quotes/],
    ["t.jsonl", '{"input":\u00A01, "expected": 2}', /no-break space/],
    ["t.csv", Buffer.from(`\uFEFF${CSV}`, "utf16le"), /UTF-16[^]*--encoding utf-16le/],
    ["t.json", '{"input": ["a", "b"], "expected": ["A", "B"]}', /look like columns/],
    ["t.json", '{"input": {"0": "a", "1": "b"}, "expected": {"0": "A", "1": "B"}}', /look like columns/],
    ["t.json", JSON.stringify({ a: ROWS[0], b: ROWS[1] }), /a test under each key/],
    ["t.json", JSON.stringify({ train: ROWS, test: ROWS }), /"train", "test"[^]*--tests-key/],
    ["t.xlsx", workbookOf({ Train: TABLE, Test: TABLE }), /"Train", "Test"[^]*--tests-key/],
    [
      "t.xlsx",
      workbookOf({ A: TABLE }, { [sheet]: { content: "", size: 2 ** 29 } }),
      /expands to over 256 MB/,
    ],
    ["t.xlsx", workbookOf({ A: TABLE }, { [sheet]: { content: " ".repeat(2 ** 22), size: 9 } }), /zip bomb/],
    ["t.xlsx", workbookOf({ A: TABLE }, { [sheet]: worksheetXml(corner) }), /span over 20,000,000 cells/],
    ["t.parquet", parquetOf([{ question: "a" }]), /no field "input"\. Found: "question"/],
    ["t.csv.gz", Buffer.concat(Array(450).fill(gzipSync(",".repeat(2 ** 20)))), /over 16,384 cells/],
    ["t.csv.gz", gzipSync(`${CSV}${"a,b\n".repeat(70_000)}${",".repeat(2 ** 24)}`), /over 16,384 cells/],
    ["t.jsonl", '{"input": "a", "expected": []}', /list of answers is empty/, { grader: "any_of" }],
    ["t.csv", "input,expected\na,\n", /every answer contains that/, { grader: "contains" }],
    ["t.csv", "input,expected\na,0.5 2\n", /The tokens grader/, { grader: "number" }],
  ];
  for (const [name, content, cause, benchmark] of cases) {
    const said = await read(name, content, benchmark).catch(({ message, hint }) => `${message}\n${hint}`);
    t.match(said, cause);
  }
  await t.rejects(readFolder({ "1.in": pointer, "1.out": "1" }), /1\.in: it is a Git LFS pointer/);
  t.throws(
    () => parseYaml(SheetFile, "name:\u00A0 caps\nbenchmark:\n  tests: t.csv\n", "holdout.yaml"),
    /holdout\.yaml:1: there is a no-break space/,
  );
});

await t.test("a test that a right program may fail, or that tests nothing, draws one warning", async (t) => {
  const cases = [
    [["", "a"], /Only an empty answer passes 1 test: 1\./],
    [[null, "a"], /only the word "null" passes 1 test: 1\./],
    [[[1, 2, 3], { a: 1 }], /2 tests: 1, 2\. Use `--grader json`.*`--grader any_of`/],
    [[" 5", " 8"], /begins with a space/],
    [["5\u00A0", "8"], /no-break space/],
    [["icontains:CAT", "DOG"], /`icontains:`, but is taken as literal text in 1 test: 1/],
    [["#N/A", "1"], /spreadsheet's error/],
    [["0.333333333 3.000000000"], /--grader tokens/],
    [["0.5 2", "[1]"], /print it in quotes/, { grader: "json" }],
    [["a\r\n"], /Windows line ends/, { grader: "exact" }],
    [["a".repeat(200_000)], /limits\.output_mb/],
    [Array(5).fill("yes"), /the same expected answer/],
  ];
  for (const [answers, warning, benchmark] of cases) {
    const rows = answers.map((expected, input) => ({ input, expected }));
    t.match((await read("t.json", JSON.stringify(rows), benchmark)).warnings, { length: 1, 0: warning });
  }
  t.match((await read("t.csv", "input,expected\na,A\na,B\nb,B\nb,B\n")).warnings, [
    /One input has two answers in 1 pair: 1 and 2/,
    /there twice.*3 and 4/,
  ]);
});

await t.test("public benchmarks draw no warning", needsPublicData, async (t) => {
  const fields = { input: "question", expected: "answer" };
  t.strictSame((await readPath(publicData("gsm8k/test.jsonl"), { fields })).warnings, []);
  const spec = await readPath(publicData("commonmark/spec.json"), {
    fields: { input: "markdown", expected: "html" },
  });
  t.strictSame(spec.warnings, []);
});
