import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { parse } from "yaml";
import { readPackage } from "#server/setup/import/kattis/package.js";
import { timeLimitFor } from "#server/setup/import/kattis/solutions.js";
import { initProject } from "#server/setup/init.js";
import { digestFiles } from "#server/task/terms.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { importKattis, serveImported, verdictOf } from "../support/kattis.js";

const MARKER = "zebra_quartz_7319";
const NEW = "problem_format_version: 2025-09\n";
const TIMED = `${NEW}limits: { time_limit: 30 }\n`;

/** The task is to print "Half", and then half of the input. */
const problem = (name, files) =>
  Object.entries({
    "problem.yaml": TIMED,
    "statement/problem.en.md": "Print half of it.\n",
    "data/sample/1.in": "5\n",
    "data/sample/1.ans": "Half 2.5\n",
    "data/secret/small/1.in": "3\n",
    "data/secret/small/1.ans": "Half 1.5\n",
    "data/secret/large/1.in": "2001\n",
    "data/secret/large/1.ans": "Half 1000.5\n",
    ...files,
  })
    .filter(([, content]) => content !== null)
    .map(([path, content]) => [`${name}/${path}`, content]);

const halving = (word, more = 0) => `awk '{ printf "${word} %.4f\\n", $1 / 2 + ${more} }'\n`;

/** Accepts an answer that holds its first flag, and breaks on one that says "boom". */
const VALIDATOR = `#!/bin/sh
said=$(cat); test -s "$1" -a -s "$2" -a -d "$3" || exit 1
case $said in *boom*) exit 0;; *"$4"*) exit 42;; *) exit 43;; esac\n`;

const source = tempDir(
  t,
  Object.fromEntries([
    ...problem("legacy", {
      "problem.yaml":
        "\uFEFFauthor: The judges\r\nvalidator_flags: float_absolute_tolerance 1e-2\r\nlimits:\r\n  memory: 300\r\n  output: 2\r\n",
      "statement/problem.en.md": null,
      "problem_statement/problem.sv.tex": "Halvera.",
      "problem_statement/problem.en.tex": `\\problemname{Half}\n% ${MARKER}\n\\section*{Input}\n50\\% of \\includegraphics{pie}\\verb|a % b|\n`,
      "problem_statement/pie.png": "a picture",
      "problem_statement/solution.png": MARKER,
      "submissions/accepted/a.sh": halving("Half"),
      "submissions/accepted/old.py": "print 1\n",
      "submissions/accepted/other.hs": "main = undefined\n",
    }),
    ...problem("custom", {
      "problem.yaml": `${TIMED}name: { en: Any word }\nconstants: { word: apple }\n`,
      "output_validator/build": "#!/bin/sh\ncp source run; ln -s /etc/passwd stolen\n",
      "output_validator/source": VALIDATOR,
      "data/test_group.yaml": "output_validator_args: ['{{word}}']\n",
      "data/secret/large/test_group.yaml": "output_validator_args: [pear]\n",
    }),
    ...problem("exact", {
      "data/test_group.yaml": "output_validator_args: [case_sensitive, space_change_sensitive]\n",
    }),
    ...problem("mixed", { "data/secret/small/1.yaml": "output_validator_args: [case_sensitive]\n" }),
    ...problem("passes", { "problem.yaml": `${NEW}type: [pass-fail, multi-pass]\n` }),
    ...problem("untimed", { "problem.yaml": NEW }),
    ...problem("unbuilt", { "output_validator/a.c": "not C" }),
    ...problem("unanswered", { "data/secret/small/1.ans": null }),
    ...problem("linked", {}),
    ["README", "A contest."],
  ]),
);
symlinkSync(join(tempDir(t, { key: MARKER }), "key"), join(source, "linked/data/sample/2.in"));

const before = await digestFiles(source);
const imported = await importKattis(t, source);
const fileOf = (task, name) => readFileSync(join(imported.dir, "tasks", task, name), "utf8");
const sheetOf = (task) => parse(fileOf(task, "holdout.yaml"));
const { clientOf, judge } = await serveImported(t, imported);
const submitted = (task, script) => judge(task, join(tempDir(t, { "a.sh": script }), "a.sh"));

await t.test("what cannot be taken is skipped by name, and the source stays as it is", async (t) => {
  t.same(imported.tasks, ["custom", "exact", "legacy"]);
  t.match(Object.fromEntries(imported.skipped.map(({ name, reason }) => [name, reason])), {
    linked: /2\.in leads out of the package/,
    mixed: /different flags/,
    passes: /multi-pass/,
    unanswered: /1\.in has no \.ans/,
    unbuilt: /could not be built\.\n.*error/,
    untimed: /no accepted solution.*--test-seconds/,
  });
  t.same(await digestFiles(source), before);
});

await t.test("a second import adds only what is new", async (t) => {
  const again = await importKattis(t, join(source, "untimed"), { "limits.test_seconds": 7 }, imported.dir);
  t.same(again.tasks, ["untimed"]);
  t.equal(sheetOf("untimed").limits.test_seconds, 7);
  t.same((await importKattis(t, join(source, "legacy"), {}, imported.dir)).existing, ["legacy"]);
  await t.rejects(importKattis(t, tempDir(t)), { message: /There is no problem\.yaml/ });
});

await t.test("workers get the statement and the samples, but not the judges' comments", async (t) => {
  t.equal(
    fileOf("legacy", "task.md"),
    "# Half\n\n## Input\n50\\% of \\includegraphics{pie}\\verb|a % b|\n\nBy: The judges.\n",
  );
  t.same(sheetOf("legacy").assets, ["assets/pie.png"]);
  t.match(fileOf("custom", "task.md"), /^# Any word\n\nPrint half/);
  const requirements = JSON.stringify(await clientOf("legacy").requirements());
  t.match(requirements, "Half 2.5");
  t.notMatch(requirements, "1000.5");
});

await t.test("limits come from the package and its accepted solutions", async (t) => {
  t.has(sheetOf("legacy"), {
    limits: { memory_mb: 300, output_mb: 2 },
    benchmark: { reference: "reference.zip" },
  });
  t.same(imported.warnings, [
    "legacy: These accepted solutions do not pass here: old.py (crash on sample/1).",
  ]);
  const [legacy, newer] = ["legacy", "untimed"].map((name) => readPackage(join(source, name)));
  t.same(
    [0.01, 0.62].map((seconds) => timeLimitFor(seconds, legacy)),
    [1, 3],
  );
  t.same(
    [0.01, 0.62].map((seconds) => timeLimitFor(seconds, newer)),
    [1, 2],
  );
});

await t.test("the default validator has its flags, and groups are topics", async (t) => {
  const close = await submitted("legacy", halving("HALF \\n", 0.005));
  t.equal(verdictOf(close), "accepted");
  t.same(close.results.map(({ topic }) => topic).sort(), ["large", "small"]);
  t.has(
    await submitted("legacy", halving("Half", 0.02)),
    { tests: { passed: 0 } },
    "no relative tolerance was given",
  );
  t.has(await submitted("exact", halving("Half")), { tests: { passed: 0 } }, "1.5000 is not 1.5");
  t.has(await submitted("exact", "echo Half 1.5"), { tests: { passed: 1 } });
  t.same(sheetOf("exact").benchmark.match, { ignore_case: false, keep_spacing: true, numbers_as_text: true });
});

await t.test("a custom validator gets each case's flags, and only 42 accepts", async (t) => {
  const outcomes = async (script) =>
    Object.fromEntries(
      (await submitted("custom", script)).results.map(({ topic, outcome }) => [topic, outcome]),
    );
  t.same(await outcomes("echo apple"), { small: "passed", large: "wrong" });
  t.same(await outcomes("read n; [ $n = 3 ] && echo boom apple || echo pear"), {
    small: "ungraded",
    large: "passed",
  });
  t.notMatch(readdirSync(join(imported.dir, "tasks/custom/validator/program")).join(), "stolen");
});

await t.test("`init --tests` on a package says that it would hide the samples", async (t) => {
  for (const folder of ["exact", "exact/data"]) {
    const { warnings } = await initProject(tempDir(t), {
      env: cleanEnv(t),
      fields: { "benchmark.tests": join(source, folder) },
    });
    t.match(warnings.join("\n"), /samples .*hidden.*holdout import kattis/s);
  }
});
