/** From an owner's files to a right program's score, and what `init` says on the way. */
import t from "tap";
import { layerOf } from "../benchmark/support.js";
import { cli } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { CAPITALS, makeProject, running, startServer } from "../support/server.js";

const contractOf = async ({ worker }) =>
  (await worker.get("/v1/requirements")).body.interface.contract.join("\n");

await t.test("a folder saved on Windows is mended, and a right program passes", async (t) => {
  const dir = tempDir(t, {
    "t/1.in": "abc\r\n",
    "t/1.out": "3\r\n",
    "t/2.in": "hello\r\n",
    "t/2.out": "5\r\n",
  });
  const flags = ["--tests", "t", "--port", "0", "--loop", "measured-review"];
  const { stdout, stderr } = await cli(t, ["init", ...flags], { cwd: dir });
  t.match(stderr, /saved with Windows line ends[^]*The first test, as stored: id "1", input "abc\\n"/);
  t.notMatch(stdout, ":0");
  t.match(stdout, "picks a free port");

  const server = await startServer(t, {
    project: { dir, worker_token: /HOLDOUT_TOKEN=(\S+)/.exec(stdout)[1] },
  });
  t.match(await server.submit(running("read -r line; printf %s $line | wc -c")), { tests: { passed: 2 } });
  t.match(await contractOf(server), /Stdin is a pipe[^]*Each of the owner's inputs ends in a newline/);
});

await t.test("init and an added layer both give warnings", async (t) => {
  const dir = tempDir(t, { "t.csv": "0,1\none,ONE\n", "e.csv": "0,1\none,ONE\n" });
  const flags =
    "--tests t.csv --examples e.csv --input-field 1 --expected-field 2 --header yes --tolerance 0.1";
  const init = await cli(t, ["init", ...flags.split(" "), "--loop", "measured-review", "--json"], {
    cwd: dir,
  });
  t.match(init.json(), {
    tests: 1,
    warnings: [
      /The text grader ignores benchmark\.tolerance/,
      /public example has the same input as 1 hidden test/,
    ],
  });

  const server = await startServer(t);
  t.strictSame(server.project.warnings, []);
  t.match(await contractOf(server), "None of the owner's inputs ends in a newline");
  const layer = layerOf("four");
  layer.tests[0].expected = ["FOUR"];
  t.match((await server.owner.post("/v1/admin/layers", layer)).body.warnings, [/--grader json/]);
});

await t.test("an added file's mended inputs and skipped rows are named", async (t) => {
  const { owner, dir } = await startServer(t, {
    files: {
      "windows/1.in": "four\r\n",
      "windows/1.out": "FOUR\r\n",
      "gaps.csv": "input,expected\nfive,FIVE\n,\nsix,SIX\n",
      "clean.csv": "input,expected\nseven,SEVEN\n",
    },
  });
  const { stdout } = await cli(t, ["admin", "layers", "add", "--tests", "windows"], { cwd: dir });
  t.match(stdout, "saved with Windows line ends, so that was mended");
  const add = async (tests_file) => (await owner.post("/v1/admin/layers", { tests_file })).body;
  t.match(await add("gaps.csv"), { tests: 2, notes: [/passed over 1 empty row/] });
  t.same(Object.keys(await add("clean.csv")), ["id", "tests", "commit", "warnings"]);
});

await t.test("what is said of final newlines stays true, and tells nothing of added tests", async (t) => {
  const server = await startServer(t, {
    tests: [{ input: "one\n", expected: "ONE" }],
    files: { "more.jsonl": jsonLines([{ input: "two", expected: "TWO" }]) },
  });
  const before = await contractOf(server);
  t.match(before, "ends in a newline, except perhaps in tests that are added");
  t.equal((await server.owner.post("/v1/admin/layers", { tests_file: "more.jsonl" })).status, 201);
  t.equal(await contractOf(server), before);
});

await t.test("a reference that disagrees is shown beside the expected answer", async (t) => {
  const tests = [
    ...CAPITALS,
    { id: "short", input: "x", expected: "y" },
    { id: "long", input: "a\nb\nc", expected: "A\nb\nC" },
  ];
  const files = { "tests.jsonl": jsonLines(tests), "right/USAGE.md": running("tr a-z A-Z")["USAGE.md"] };
  const { message } = await makeProject(t, { sheet: { benchmark: { reference: "right" } }, files }).catch(
    (e) => e,
  );
  t.match(message, 'base:short: the reference disagrees, and answers "X" where "y" is expected');
  t.match(message, 'base:long: the reference disagrees, and answers "B" on line 2, where "b" is expected');
});

await t.test("the help leads with the few commands that a newcomer needs", async (t) => {
  const { stdout } = await cli(t, ["--help"]);
  const [introduction, , first] = stdout.split(/^(?=\w[\w ]*:$)/m);
  t.same(introduction.match(/(?<=^ {2}holdout )\w+/gm), ["init", "serve", "submit"]);
  t.match(first, /^Start here:/);
  t.same(first.match(/(?<=^ {2})\S+/gm), ["init", "serve", "submit", "demo"]);
});

await t.test("the help points to the manual, and a missing SQLite is named", async (t) => {
  t.match((await cli(t, ["--help"])).stdout, /The manual starts at .*README\.md/);
  const dir = tempDir(t, { "t.jsonl": jsonLines(CAPITALS) });
  const flags = ["--tests", "t.jsonl", "--loop", "measured-review"];
  const { stderr } = await cli(t, ["init", ...flags], { cwd: dir, env: { NODE_OPTIONS: "--no-addons" } });
  t.match(stderr, /has no SQLite[^]*npm rebuild better-sqlite3/);
});
