import { randomBytes, randomUUID } from "node:crypto";
import t from "tap";
import { textValue } from "#benchmark-store/test.js";
import { searchForCopies } from "#server/benchmark/leaks/copies.js";
import { scanForLeaks } from "#server/benchmark/leaks/scan.js";
import { secretsOf } from "#server/benchmark/leaks/secrets.js";
import { factsOf } from "#server/review/facts.js";
import { topicResults } from "#server/review/feedback/topics.js";
import { overlap } from "#server/review/leaks/overlap.js";
import { searchTests } from "#server/review/tools/tests.js";
import { sha256 } from "#server/support/digest.js";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";

const LETTER = "Dear Ines,\nthe harbour lights went out at nine and nobody came to mend them.\n";
const SUITE = `from slug import slug

def test_accents():
    assert slug("Crème brûlée at the harbour") == "creme-brulee-at-the-harbour"
`;

const testOf = (id, input, expected, files) => ({
  layer: "base",
  id: String(id),
  input: textValue(input),
  expected: textValue(expected),
  files,
});

async function copiesIn(content, secrets) {
  const rules = { minLetters: 32, anyValue: false, areAllTests: true };
  const search = await searchForCopies({ publicTexts: [], ...secrets }, rules);
  await search.read("file", [Buffer.from(content)]);
  return [...search.finish().keys()];
}

await t.test(
  "the gate, search_tests and the overlap figure see a test's files and a suite's source",
  async (t) => {
    const { project, benchmark } = (
      await startServer(t, {
        tests: [{ input: "letter.txt" }],
        sheet: {
          benchmark: {
            fields: { files: ["input"] },
            interface: "runner",
            runner: { files: ["suite"], test: ["true"] },
          },
        },
        files: {
          "letter.txt": LETTER,
          "suite/test_slug.py": SUITE,
          "suite/node_modules/pad/index.js": "// Pads a string on its left side with spaces.",
        },
      })
    ).app;

    const feedback = [
      "Accents are dropped.",
      "See: the harbour lights went out at nine",
      'slug("Crème brûlée at the harbour")',
      "Pads a string on its left side with spaces.",
    ].join("\n");
    t.strictSame(await scanForLeaks(feedback, secretsOf(project, (await benchmark.snapshot()).tests())), [
      { line: 2, test: "base:1", part: "file" },
      { line: 3, test: "suite:suite/test_slug.py", part: "source" },
    ]);

    const search = async (text) =>
      (await searchTests.run({ project, benchmark, facts: factsOf(() => []) }, { text })).items;
    t.match(await search("NOBODY came"), [{ name: "base:1", file: /^the harbour lights/ }]);
    t.match(await search("creme-brulee"), [{ name: "suite:suite/test_slug.py", file: /^ +assert slug/ }]);

    const figure = async (files) =>
      (
        await overlap({
          task: "",
          project,
          benchmark,
          signal: new AbortController().signal,
          workbench: { files: async () => tempDir(t, files), changes: async () => undefined },
        })
      ).hidden_tests_contained;
    t.equal(await figure({ "main.py": "print(input())" }), "none");
    t.equal(await figure({ "table.json": JSON.stringify([LETTER]) }), "a few");
    t.equal(await figure({ "table.json": JSON.stringify([LETTER]), "copy.py": SUITE }), "most");
  },
);

await t.test("only the new part of a file that is mostly public is a secret", async (t) => {
  const old = Array.from({ length: 50 }, (_, n) => `def test_${n}():\n    assert double(${n}) == ${2 * n}\n`);
  const whole = old.join("") + SUITE;
  const secrets = {
    tests: [[testOf(1, "", "", { "test_all.py": Buffer.from(whole) })]],
    filesAreSource: true,
    publicTexts: [],
    publicDirs: [tempDir(t, { "tests/test_all.py": old.join("") })],
  };
  const quotes = `${old[7].replaceAll("\n", " ")}\nCrème brûlée at the harbour") == "creme`;
  t.strictSame(await scanForLeaks(quotes, secrets), [{ line: 2, test: "base:1", part: "source" }]);
  t.strictSame(await copiesIn(old.join(""), secrets), []);
  t.strictSame(await copiesIn(whole, secrets), ["base:1"]);
});

await t.test("where inputs are public, only answers are searched for", async (t) => {
  const tests = Array.from({ length: 12 }, (_, n) =>
    testOf(n, `${LETTER} ${n}`, `verdict-${n % 3}-of-the-jury`),
  );
  const secrets = { tests: [tests], publicTexts: [], inputsArePublic: true };
  t.match(await scanForLeaks(`${LETTER}verdict-1-of-the-jury`, secrets), { length: 1, 0: { line: 3 } });
  t.strictSame(await copiesIn(tests.map(({ input }) => input).join("\n"), secrets), []);
  t.equal(
    (await copiesIn(tests.map((test) => `${test.input},${test.expected}`).join("\n"), secrets)).length,
    12,
  );
});

await t.test("an answer key is a copy, but a list of ids or of guesses is not", async (t) => {
  const bit = (n, salt) => String(Number.parseInt(sha256(`${salt}${n}`)[0], 16) % 2);
  const table = (tests, row) => tests.map((test, n) => row(test, n)).join("\n");
  const sets = {
    uuids: Array.from({ length: 500 }, (_, n) => testOf(n + 1, randomUUID(), bit(n, "label"))),
    numbers: Array.from({ length: 500 }, (_, n) => testOf(n + 1, String(n + 1), bit(n, "label"))),
    successors: Array.from({ length: 500 }, (_, n) => testOf(n + 1, String(n + 1), String(n + 2))),
    sorted: Array.from({ length: 500 }, (_, n) => testOf(n + 1, `row${n}`, n < 450 ? "0" : "1")),
  };
  for (const [name, tests] of Object.entries(sets)) {
    const found = async (row) => (await copiesIn(table(tests, row), { tests: [tests] })).length;
    t.equal(await found(({ input }) => input), 0, `${name}: ids alone`);
    t.equal(await found(({ input }) => `${input},0`), 0, `${name}: one guess for all`);
    t.equal(await found(({ input }, n) => `${input},${bit(n, "guess")}`), 0, `${name}: random guesses`);
    t.equal(await found(({ input, expected }) => `${input},${expected}`), 500, `${name}: by input`);
    t.equal(await found(({ id, expected }) => `${id},part two,${expected}`), 500, `${name}: by id`);
  }
});

await t.test("a copy is found wherever a large file is cut, and an image by its bytes", async (t) => {
  const tests = Array.from({ length: 3000 }, (_, n) =>
    testOf(n, `${LETTER.repeat(2)} number ${n} of many`, ""),
  );
  t.equal((await copiesIn(tests.map(({ input }) => input).join("\n"), { tests: [tests] })).length, 3000);

  const image = () => Buffer.concat([Buffer.alloc(8), randomBytes(20_000)]);
  const photo = image();
  const secrets = { tests: [[testOf(1, "a.png", "cat", { "a.png": photo }), testOf(2, "b", "dog")]] };
  t.strictSame([await copiesIn(photo, secrets), await copiesIn(image(), secrets)], [["base:1"], []]);
});

await t.test("no row of the topics stands for fewer than five tests", async (t) => {
  const tally = (topic, total, failed) => ({ topic, total, failed, outcomes: { wrong: failed } });
  const rows = (...topics) => topicResults({ topics }).map(({ topic, failing }) => `${topic}: ${failing}`);
  const loneTestFails = rows(tally("big", 9, 0), tally("small", 5, 0), tally("lone", 1, 1));
  t.strictSame(loneTestFails, ["big: none", "(other topics): a few"]);
  t.strictSame(rows(tally("big", 9, 0), tally("small", 5, 1), tally("lone", 1, 0)), loneTestFails);
  t.strictSame(rows(tally("big", 9, 0), tally(null, 1, 1)), ["(all topics): a few"]);
  t.strictSame(rows(tally("big", 9, 0), tally("a", 3, 0), tally("b", 2, 0)), [
    "big: none",
    "(other topics): none",
  ]);
});
