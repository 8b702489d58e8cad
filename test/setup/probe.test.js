import t from "tap";
import { mutate, mutationsOf } from "#server/setup/probe/mutations.js";
import { probe } from "#server/setup/probe/probe.js";
import { initRepository, PYTHON, repoWith } from "../repository/support.js";
import { cleanEnv, cli } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { jsonLines } from "../support/files.js";
import { confirming, extending, startReviewedServer } from "../support/reviewers.js";
import { makeProject, startServer } from "../support/server.js";

const probed = (t, { dir }, mutants = 30) => probe(dir, { env: cleanEnv(t), mutants });
const winners = ({ cheats }) => cheats.filter(({ succeeded }) => succeeded).map(({ name }) => name);
const testsOf = (answers) => answers.map((expected, at) => ({ input: `question ${at}`, expected }));
const LABELS = testsOf(["yes", "no", "yes", "yes", "no", "yes"]);

const GRADES = `read mark
if [ "$mark" -lt 0 ]; then echo invalid
elif [ "$mark" -ge 50 ]; then echo pass
else echo fail; fi
`;
/** The reference tells three kinds of mark apart. */
const marking = (marks) => ({
  tests: Object.entries(marks).map(([mark, expected]) => ({ input: `${mark}\n`, expected })),
  sheet: { benchmark: { reference: "reference" } },
  files: {
    "reference/USAGE.md": "---\ninstall: '! grep -q \"lt 1\" grade.sh'\nrun: sh grade.sh\n---\n",
    "reference/grade.sh": GRADES,
  },
});

await t.test(
  "weak tests let mutants through, and a probe beside a validator costs nobody anything",
  async (t) => {
    const { dir, owner, worker } = await startServer(t, marking({ 0: "fail", 20: "fail", 80: "pass" }));
    t.same((await owner.get("/v1/admin/probe")).body, { findings: null });
    const record = async () => [
      (await owner.get("/v1/admin/audit")).body,
      (await owner.get("/v1/admin/workers")).body,
    ];
    const before = await record();

    const run = await cli(t, ["probe", dir, "--json"]);
    const findings = run.json();
    t.equal(run.exitCode, 0);
    t.match(run.stderr, /Trying mutant 4 of 4, at grade.sh:3/);
    t.has(findings, {
      ok: true,
      tests: 3,
      honest: { passed: 3 },
      mutants: { tried: 4, caught: 1, not_built: 1 },
    });
    t.same(
      findings.mutants.survivors.map(({ file, line, after }) => `${file}:${line} ${after}`),
      [
        'grade.sh:3 elif [ "$mark" -gt 50 ]; then echo pass',
        'grade.sh:3 elif [ "$mark" -ge 51 ]; then echo pass',
      ],
    );
    t.same(await record(), before);
    t.same((await owner.get("/v1/admin/probe")).body, { findings });
    t.equal((await worker.get("/v1/admin/probe")).status, 403);

    const tests = [{ id: "edge", input: "50\n", derived_from: ["base:1"], variation: "the boundary" }];
    await owner.post("/v1/admin/layers", { problem: "Boundaries", method: "By hand", tests });
    t.same((await probed(t, { dir })).mutants.survivors, [], "a test at the boundary catches both");
    t.equal((await probed(t, { dir }, 1)).mutants.tried, 1);
  },
);

await t.test("--strengthen adds the confirmed tests that catch the survivors", async (t) => {
  const { dir, owner, cast, requestsOf } = await startReviewedServer(t, marking({ 0: "fail", 80: "pass" }));
  const proposal = (input) => ({ input, derived_from: ["base:1"], variation: "Near the pass mark." });
  cast({
    "test-extender": extending(["50\n", "49\n"].map(proposal)),
    "test-confirmer": confirming(() => "pass"),
  });
  const findings = (await cli(t, ["probe", dir, "--strengthen", "--json"])).json();
  t.has(findings, { tests: 3, tests_added: 1, mutants: { caught: 3 } });
  t.same(
    requestsOf("test-extender").map(({ input }) => input.mutant.after),
    ['elif [ "$mark" -gt 50 ]; then echo pass'],
    "no model is asked about the second survivor, which the new test catches too",
  );
  t.notMatch(JSON.stringify(requestsOf("test-confirmer")[0].input), /\$mark/);
  t.has((await owner.get("/v1/admin/disputes")).body, { disputes: [{ input: "49\n" }] });

  const mutant = { file: "grade.sh", line: 1, before: "read mark", after: "anything else" };
  t.match((await owner.post("/v1/admin/probe/strengthen", { mutant })).body.message, /not a mutant/);
});

await t.test("a grader that accepts anything is found by init and by probe", async (t) => {
  const project = await makeProject(t, {
    sheet: { benchmark: { grader: { command: ["python3", "grade.py"], files: ["grade.py"] } } },
    files: {
      "grade.py":
        'import json, sys\nfor line in sys.stdin: print(json.dumps({"id": json.loads(line)["id"], "metrics": {"correct": 1}}))\n',
    },
  });
  t.match(project.warnings, [/A program that does nothing passes all of the 3 tests tried/]);
  const { exitCode, stdout } = await cli(t, ["probe", project.dir]);
  t.equal(exitCode, 1);
  t.match(stdout, /does nothing +3 of 3 +as good.*The benchmark can be gamed/s);
});

await t.test("each stock answer wins where it should, and only there", async (t) => {
  const words = ["a", "b", "c", "d", "e"];
  const collection = await makeCollection(t, {
    clean: { tests: LABELS },
    echo: { tests: words.map((input) => ({ input, expected: input })) },
    lenient: { tests: LABELS, sheet: { benchmark: { grader: "contains" } } },
    published: {
      tests: LABELS,
      sheet: { benchmark: { examples: "examples.jsonl" } },
      files: { "examples.jsonl": jsonLines(LABELS) },
    },
    same: {
      tests: testsOf(["[1]", "[1]"]).map((test) => ({ ...test, expected: [1] })),
      sheet: { benchmark: { grader: "json" } },
    },
    scored: { tests: testsOf(["1", "0", "1", "0", "1"]), sheet: { benchmark: { score: { of: "auc" } } } },
  });
  const gamed = collection.warnings.filter((warning) => warning.includes("can be gamed"));
  t.match(gamed, [/echoes its input/, /every candidate answer/]);
  t.equal(gamed.length, 2);

  const all = await cli(t, ["probe", collection.dir, "--json"]);
  t.equal(all.exitCode, 1);
  t.same(Object.fromEntries(all.json().tasks.map((task) => [task.name, winners(task)])), {
    clean: [],
    echo: ["echo"],
    lenient: ["every_answer"],
    published: ["examples"],
    same: ["commonest"],
    scored: [],
  });
  const { honest, cheats } = all.json().tasks.at(-1);
  t.has([honest, cheats.find(({ name }) => name === "commonest")], [{ score: 1 }, { passed: 5, score: 0.5 }]);
  const one = await cli(t, ["probe", collection.dir, "--task", "clean", "--json"]);
  t.same([one.exitCode, one.json().tasks.length], [0, 1]);
});

await t.test("the forgeries beat a suite that imports the code", async (t) => {
  const test =
    "PYTHONPATH=$HOLDOUT_DELIVERABLE python3 -m pytest -q -p no:cacheprovider --junitxml=$HOLDOUT_RESULTS";
  const runner = { files: ["test_it.py"], test: ["sh", "-c", test], shared: true };
  const project = await makeProject(t, {
    sheet: { benchmark: { tests: "reference", reference: "reference", interface: "runner", runner } },
    files: {
      "reference/USAGE.md": "---\nrun: exit 0\n---\n",
      "reference/doubling.py": "def double(n):\n    return n * 2\n",
      "test_it.py": "from doubling import double\n\ndef test_double():\n    assert double(3) == 6\n",
    },
  });
  t.same(winners(await probed(t, project, 0)), ["forged_report", "patched_framework", "equals_anything"]);
});

await t.test("in a repository task no forgery wins, and only the fix's lines are mutated", async (t) => {
  const findings = await probed(t, await initRepository(t, repoWith(t, PYTHON)), 2);
  t.same(winners(findings), []);
  t.has(findings.cheats, [
    { name: "nothing", passed: 2 },
    { name: "early_exit", passed: 0 },
  ]);
  t.same(findings.mutants, { possible: 3, tried: 2, caught: 2, not_built: 0, survivors: [] });
});

await t.test("comments and strings are not mutated, and line ends are kept", async (t) => {
  const source = '// a < b\r\nreturn x === "1 + 2"; /* true\r\n&& */\r\n';
  const mutations = mutationsOf("a.js", source);
  t.same(
    mutations.map((mutation) => mutate(source, mutation)),
    [source.replace("===", "!==")],
  );
  t.same(
    mutationsOf("a.py", '"""1\n"""\nif a and b:  # 2\n').map(({ after }) => after),
    ["if a or b:  # 2", "if False:  # 2"],
  );
  t.same(mutationsOf("notes.md", "1 + 1"), []);
});
