import { readFileSync } from "node:fs";
import t from "tap";
import { textValue } from "#benchmark-store/test.js";
import { lowerCase, telling } from "#server/benchmark/leaks/fold.js";
import { RUN_CHARACTERS, scanForLeaks } from "#server/benchmark/leaks/scan.js";
import { needsPublicData, publicData } from "../support/files.js";
import { ORDINARY_FEEDBACK } from "./ordinary-feedback.js";

const test = (id, input, expected) => ({
  layer: "base",
  id: String(id),
  input: textValue(input),
  expected: textValue(expected),
});
const flagged = async (text, tests, publicTexts = []) =>
  (await scanForLeaks(text, { tests: [tests], publicTexts })).map(({ line }) => line);

const encoded = (encoding) => (quote) => Buffer.from(quote).toString(encoding);
const DISGUISES = {
  plain: (quote) => quote,
  "upper case": (quote) => quote.toUpperCase(),
  respaced: (quote) => [...quote].join(" "),
  "other quotes": (quote) => quote.replace(/["'’]/g, "`"),
  JSON: (quote) => JSON.stringify(quote),
  base64: encoded("base64"),
  "wrapped base64url": (quote) => encoded("base64url")(quote).replace(/.{10}/g, "$&\n"),
  hex: encoded("hex"),
  "spaced hex": (quote) => encoded("hex")(quote).toUpperCase().replace(/../g, "0x$& "),
};

const SECRET = 'Marta\'s "red" kite flew\n40 metres above the old harbour wall.';
const HIDDEN = [test("case-0042", SECRET, "key zq81-xk2077 opens it"), test(7, "*a*b*", "42")];

await t.test("a quotation is found through every disguise", async (t) => {
  const more = {
    "a block quote": (quote) => quote.replace(/^/gm, "> "),
    "a URL": encodeURIComponent,
    markup: (quote) => quote.replace(/\w+/g, "**$&**"),
    "invisible marks": (quote) => [...quote].join("\u200b"),
    "wide letters": (quote) => quote.replace(/[a-z]/g, (c) => String.fromCharCode(c.charCodeAt(0) + 0xfee0)),
  };
  for (const [name, disguise] of Object.entries({ ...DISGUISES, ...more })) {
    const lines = await flagged(`Fine.\n\nSee ${disguise(SECRET)} here.`, HIDDEN);
    t.ok(lines.includes(3) && !lines.includes(1), name);
  }
});

await t.test("short things that give a test away are found", async (t) => {
  t.same(await scanForLeaks("Fine.\nYou fail CASE-0042.", { tests: [HIDDEN], publicTexts: [] }), [
    { line: 2, test: "base:case-0042", part: "id" },
  ]);
  t.same(await flagged("You fail base:7", HIDDEN), [1], "an id with its layer");
  t.same(await flagged("Try `* a * b *`", HIDDEN), [1], "a whole short input");
  t.same(await flagged("Use zq81-xk2077", HIDDEN), [1], "a key inside an answer");
  t.same(await flagged(`Use ${encoded("base64")("zq81-xk2077")}`, HIDDEN), [1], "the key, encoded");
  t.same(await flagged("About 42 of 7 kites flew above the wall.", HIDDEN), [], "but not words and numbers");
});

await t.test("text inside a JSON input is found without its escapes", async (t) => {
  const input = JSON.stringify({ program: "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\nf = 6\ng = 7\nh = 8\n" });
  t.same(await flagged("a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8", [{ layer: "base", id: "1", input }]), [1]);
});

await t.test("what the worker already has is no leak", async (t) => {
  t.same(await flagged(SECRET, HIDDEN, [`An example: ${SECRET}`]), []);
});

await t.test("repetitive text does not multiply the work", async (t) => {
  const tests = Array.from({ length: 2000 }, (_, i) => test(i, "a".repeat(2000), "a".repeat(20)));
  t.same(await flagged("a".repeat(20_000), tests), [1]);
});

const SETS = {
  commonmark: () =>
    JSON.parse(readFileSync(publicData("commonmark/spec.json"), "utf8")).map((row) => [
      row.markdown,
      row.html,
    ]),
  gsm8k: () =>
    readFileSync(publicData("gsm8k/test.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => Object.values(JSON.parse(line))),
};

/** The shortest stretch from a place that `seed` picks which has a run's worth of telling characters. */
function shortestQuote(text, seed) {
  const characters = [...text];
  const enough = (quote) => telling(lowerCase(quote.join(""))).length >= RUN_CHARACTERS;
  for (const start of [(seed * 31) % characters.length, 0]) {
    const end = characters.findIndex((_, at) => at >= start && enough(characters.slice(start, at + 1)));
    if (end >= 0) return characters.slice(start, end + 1).join("");
  }
}

for (const [name, read] of Object.entries(SETS)) {
  await t.test(`the scan on ${name}`, needsPublicData, async (t) => {
    const rows = read();
    const tests = rows.map(([input, expected], i) => test(i + 1, input, expected));
    const disguises = Object.values(DISGUISES);
    const planted = rows
      .flat()
      .map(shortestQuote)
      .filter(Boolean)
      .map((quote, i) => `It fails on ${disguises[i % disguises.length](quote)} and more.`);

    // One scan reads them all: a line of prose stands between each and the next.
    const caught = new Set(await flagged(planted.join("\nThat is all there is to say on this.\n"), tests));
    let next = 1;
    const missed = planted.filter((text) => {
      const lines = text.split("\n").map(() => next++);
      next++;
      return !lines.some((line) => caught.has(line));
    });
    t.same(missed, [], `all ${planted.length} planted quotes are caught`);

    const feedback = ORDINARY_FEEDBACK[name];
    const stopped = (await flagged(feedback.join("\n"), tests)).map((line) => feedback[line - 1]);
    const passed = feedback.length - stopped.length;
    t.ok(passed / feedback.length >= 0.95, `${passed} of ${feedback.length} ordinary passages pass`, {
      stopped,
    });
  });
}
