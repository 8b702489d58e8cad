/** What `init` tells the owner of a collection. */
import { join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { makeCollection, taskFiles } from "../support/collection.js";
import { writeFiles } from "../support/files.js";

const { dir } = await makeCollection(t, {});
const IGNORED_TOLERANCE = { sheet: { benchmark: { tolerance: 0.1 } } };

await t.test("each task's notes and warnings are shown once, and none of its steps", async (t) => {
  writeFiles(dir, {
    ...taskFiles("clean"),
    ...taskFiles("doubtful", IGNORED_TOLERANCE),
    ...taskFiles("table", {
      sheet: { benchmark: { tests: "t.csv" } },
      files: { "t.csv": "input,expected\na,A\n,\nb,B\n" },
    }),
    ...taskFiles("windows", {
      sheet: { benchmark: { tests: "t" } },
      files: { "t/1.in": "a\r\n", "t/1.out": "A\r\n" },
    }),
  });
  const lines = (await cli(t, ["init", dir])).stderr.trimEnd().split("\n");
  const expected = [
    /^\[1\/4\] clean$/,
    /^\[2\/4\] doubtful$/,
    /^\[3\/4\] table$/,
    /^table: .*passed over 1 empty row/,
    /^\[4\/4\] windows$/,
    /^windows: .*saved with Windows line ends, so that was mended/,
    /^Warning: doubtful: The text grader ignores benchmark.tolerance/,
  ];
  t.match(lines, expected);
  t.equal(lines.length, expected.length);
});

await t.test("init of one task gives its warnings in the JSON too", async (t) => {
  writeFiles(dir, taskFiles("late", IGNORED_TOLERANCE));
  const init = await cli(t, ["init", "--json"], { cwd: join(dir, "tasks/late") });
  t.match(init.json(), { added: ["late"], warnings: [/^late: The text grader ignores benchmark.tolerance/] });
  t.equal(init.stderr.match(/ignores benchmark.tolerance/g).length, 1);
});

await t.test("only a task that would show more output than the collection draws a warning", async (t) => {
  const showing = (show_output) => ({ sheet: { review: { show_output } } });
  const { warnings } = await makeCollection(t, {
    looser: showing("always"),
    same: showing("until_hidden_run"),
    stricter: showing("never"),
  });
  t.match(warnings, [/^looser: Set review.show_output in the collection's sheet/]);
  t.equal(warnings.length, 1);
});
