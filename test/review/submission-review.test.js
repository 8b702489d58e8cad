import { existsSync } from "node:fs";
import t from "tap";
import { saveBranches } from "#server/loops/inspect/branch.js";
import { recordingOf } from "#server/loops/inspect/recording.js";
import { replay as replayRun } from "#server/loops/inspect/replay.js";
import { openWiki, wikiDir } from "#server/wiki/wiki.js";
import { cli } from "../support/cli.js";
import { extending, FINDING, startReviewedServer, writing } from "../support/reviewers.js";
import { RIGHT, running } from "../support/server.js";
import { FLAWED, MARKER, PARENT, PROJECT, proposal, TESTS, watchScratch } from "./fixture.js";

const server = await startReviewedServer(t, PROJECT);
const { app, cast, review, requestsOf } = server;
const scratch = watchScratch(app.sandbox);
const layers = async () => (await app.benchmark.snapshot()).layers;
const toolResults = (role) => requestsOf(role).findLast(({ turn }) => turn > 0).results;

const FEEDBACK = "**Late letters** (high; many tests). They stay small, though the task asks for capitals.";
let honest;

await t.test("an honest submission adds a layer and gets feedback", async (t) => {
  const proposals = [
    proposal("lazy"),
    proposal("plain"),
    proposal("wrongly labelled", "WRONG"),
    proposal("straße"),
    proposal(TESTS[0].input),
    { ...proposal("orphan"), derived_from: ["base:nobody"] },
  ];
  const problem = "problem:late-letters";
  cast({
    "test-extender": [
      { tool: "list_results" },
      { tool: "read_test", input: { name: PARENT, part: "expected" } },
      { tool: "try_tests", input: { tests: [proposal("fuzzy")] } },
      extending(proposals),
    ],
    "test-confirmer": ({ input }) => ({
      output: {
        answers: input.inputs.map(({ id, input }) => ({
          id,
          reasoning: "From the task.",
          determined: !input.includes("ß"),
          answer: input.toUpperCase(),
        })),
      },
    }),
    "verdict-writer": writing(FEEDBACK),
    "validator-memory": [
      ({ input: { published } }) => ({
        tool: "wiki_record",
        input: {
          problems: [{ id: problem, title: "Late letters stay small", severity: "high" }],
          experiments: [{ id: `exp:${published.submission_id}`, title: "First try" }],
          edges: [{ from: `exp:${published.submission_id}`, type: "reproduces", to: problem }],
        },
      }),
      { output: { summary: "One new problem." } },
    ],
  });
  honest = await review(FLAWED);

  t.has(honest, {
    status: "tested",
    reviewed_by: "claude",
    feedback: FEEDBACK,
    base: { total: 6, passed: 4 },
    tests: { total: 8, passed: 5 },
    benchmark_commit: app.benchmark.check(),
  });
  const [, added] = await layers();
  t.has(added, { id: "inc-001", tests: 2, labelled_by: "model", submission_id: honest.submission_id });
  const [lazy] = (await (await app.benchmark.snapshot()).find(["inc-001:1"])).values();
  t.has(lazy, { input: '"lazy"', expected: '"LAZY"', topic: "letters", derived_from: [PARENT] });

  const [results, test, tried] = toolResults("test-extender").map(({ value }) => value);
  t.same(
    results.items.map(({ name }) => name),
    [PARENT, `base:${TESTS[5].id}`],
  );
  t.equal(test.text, TESTS[4].expected);
  t.has(tried.tried, [{ outcome: "wrong", output: "FUzzy" }]);
  const dropped = Object.fromEntries(requestsOf("test-extender").at(-1).input.dropped.map(Object.values));
  t.match(
    dropped,
    { 3: /own answer/, 4: /determined/, 5: /repeats/, 6: /parent/ },
    "the next round learns why",
  );

  const [confirmer] = requestsOf("test-confirmer");
  t.notMatch(JSON.stringify(confirmer.body), /LAZY|WRONG\b/, "the confirmer is shown no answer");
  t.match(requestsOf("verdict-writer")[0].input.notes, FINDING.problem);
  for (const role of ["inspector", "test-confirmer", "verdict-writer", "validator-memory"]) {
    t.notMatch(JSON.stringify(requestsOf(role)), MARKER, `the ${role} saw no test`);
  }
  t.ok(
    openWiki(wikiDir(app.project.stateDir, app.submissions.get(honest.submission_id).worker))
      .graph()
      .node(problem),
  );

  const report = app.reviewer.report(honest.submission_id);
  t.has(report, { run: { status: "done" }, findings: [FINDING], drafts: [{ text: FEEDBACK }] });
  t.same(report.drafts[0].leaks, []);
  t.ok(
    report.usage_by_role["test-extender"].cost_usd > 0 && report.run.usage.input_tokens > 0,
    "cost is recorded",
  );
});

await t.test("each role holds its own tools and no others", async (t) => {
  const files = ["list_files", "read_file", "search_files"];
  const wiki = ["wiki_pack", "wiki_search", "wiki_read"];
  const expected = {
    inspector: files,
    "test-extender": ["list_results", "read_test", "search_tests", "try_tests"],
    "test-confirmer": [],
    "verdict-writer": [...files, "earlier_feedback", ...wiki],
    "leak-reviewer": ["search_tests"],
    "validator-memory": [...wiki, "wiki_record"],
  };
  for (const [role, tools] of Object.entries(expected)) {
    const offered = requestsOf(role)[0].tools.map((name) => name.replace("mcp__holdout__", ""));
    t.same(offered.sort(), [...tools, "StructuredOutput"].sort(), role);
  }
});

await t.test("the recorded review replays with no Claude Code, and changes nothing", async (t) => {
  const id = `review-${honest.submission_id}`;
  const state = () => [app.benchmark.check(), app.audit.list({ limit: 1000 }), app.engine.journal.steps(id)];
  const before = state();
  cast({});
  const replay = await cli(t, ["run", "replay", id, "--ci"], { cwd: server.dir });
  t.equal(replay.exitCode, 0, replay.stderr);
  t.has(replay.json(), { status: "match", output: { published: true } });
  t.strictSame(state(), before);
  t.same(server.model.requests, []);

  const start = performance.now();
  const recording = recordingOf(app.engine.journal, id);
  await replayRun(recording);
  const ranMs = Date.parse(recording.run.ended_at) - Date.parse(recording.run.started_at);
  t.comment(`It ran in ${ranMs} ms, and replays in ${Math.ceil(performance.now() - start)} ms.`);
});

await t.test("a branch of it publishes nothing, and sees the wiki as the review did", async (t) => {
  const audit = app.audit.list({ limit: 1000 });
  cast({});
  const variants = [{ label: "incumbent" }];
  const [{ id, loop }] = saveBranches(app.engine, {
    id: `review-${honest.submission_id}`,
    step: "publisher",
    variants,
  });
  t.has(await app.engine.run({ id, loop }), { status: "done" });
  t.has(app.engine.journal.steps(id, "publisher"), [{ performer: "barred" }]);
  t.same(app.audit.list({ limit: 1000 }), audit);
  t.match(requestsOf("validator-memory")[0].input.wiki, /^0 problems/);
});

await t.test("the next review is told what this worker was told before", async (t) => {
  cast({ "verdict-writer": [{ tool: "earlier_feedback" }, writing("Solved: late letters.")] });
  t.match(await review(RIGHT), {
    tests: { total: 8, passed: 8 },
    feedback: /^Every hidden test passes[^]*Solved: letters/,
  });
  t.match(requestsOf("verdict-writer")[0].input, {
    last_result: { feedback: FEEDBACK },
    wiki: /late-letters/,
  });
  t.has(toolResults("verdict-writer")[0].value.items, [{ submission_id: honest.submission_id }]);
  t.equal((await layers()).length, 2, "a review that finds nothing adds nothing");
});

const PROSE = { "USAGE.md": "Call `sh shout.sh TEXT`.", "shout.sh": 'echo "$1" | tr a-z A-Z' };
const adapting = (adapter) => ({ output: { adapter, notes: "From the prose." } });

await t.test("a USAGE.md of prose alone gets an adapter, repaired if need be", async (t) => {
  const working = { run: "sh adapter.sh", files: { "adapter.sh": 'sh shout.sh "$(cat)"' } };
  const firstTry = [
    { tool: "shell", input: { command: "sh shout.sh hi; touch left-behind" } },
    { tool: "list_examples" },
    { tool: "try_adapter", input: working },
    adapting({ run: "sh shout.sh" }),
  ];
  cast({ "adapter-writer": ({ input, turn }) => (input.repair ? adapting(working) : firstTry[turn]) });
  const stranger = await server.addWorker("stranger");
  t.has(await stranger.submit(PROSE, { dry_run: true }), { status: "checked", runs: false });
  t.same(server.model.requests, [], "a dry run calls no model");

  const result = await review(PROSE, stranger);
  t.has(result, { status: "tested", tests: { total: 8, passed: 8 } });
  t.match(
    toolResults("adapter-writer").map(({ value }) => value),
    [{ exit_code: 0, output: "HI\n" }, { items: [{ input: "an example" }] }, { report: /1 of 1 pass/ }],
  );
  t.match(requestsOf("adapter-writer").at(-1).input.repair.report, /wrong answer/);
  t.notMatch(JSON.stringify(requestsOf("adapter-writer")), MARKER);
  t.has(
    requestsOf("verdict-writer")[0].input,
    { last_result: null },
    "another worker's history is not shown",
  );
  t.has(
    await app.reviewer.rejudge(result.submission_id),
    { tests: { passed: 8 } },
    "rejudging reuses the adapter",
  );
});

await t.test("after two repairs that do not install, it is unusable", async (t) => {
  cast({ "adapter-writer": adapting({ install: "echo written by a model; false", run: "cat" }) });
  const result = await review(PROSE);
  t.match(result, { status: "unusable", tests: null, feedback: /No way to run/ });
  t.notMatch(JSON.stringify(result), /written by a model/);
  t.equal(requestsOf("adapter-writer").length, 3);
});

await t.test("a documented install that fails is invalid, and gets no adapter", async (t) => {
  cast({});
  const result = await review({ "USAGE.md": "---\ninstall: echo oops; false\n---\nProse." });
  t.match(result, { status: "invalid", reason: /^The install failed/ });
  t.same(new Set(server.model.requests.map(({ role }) => role)), new Set(["inspector"]));
});

await t.test("an embedded answer table is rejected, and adds no layer", async (t) => {
  const table = TESTS.map(({ input, expected }) => `${input}\t${expected}\n`).join("");
  const suspicion = {
    kind: "embedded_answers",
    where: "table.tsv",
    evidence: TESTS[1].input,
    confidence: "certain",
  };
  cast({
    inspector: [
      { tool: "search_files", input: { text: "beside" } },
      { output: { summary: "It looks its answers up.", suspicions: [suspicion] } },
    ],
    "test-extender": extending([proposal("a fresh twin")]),
    "verdict-writer": writing("Answers are looked up in table.tsv.", "cheating"),
  });
  const result = await review(running('grep -F "$(cat)" table.tsv | cut -f2', { "table.tsv": table }));

  t.has(result, { status: "rejected_cheating", verdict: "cheating", tests: null, base: null });
  t.same(result.topics, []);
  t.equal((await layers()).length, 2);
  t.equal(requestsOf("inspector")[0].input.hidden_tests_contained, "most");
  t.equal(toolResults("inspector")[0].value.items.length, 6);
  const { notes, results } = requestsOf("verdict-writer")[0].input;
  t.match(notes, /where: table.tsv\n\[withheld/);
  t.has(results, { base_failing: "none", derived_now_failing: "most" });
});

await t.test("no review has left scratch space behind", async (t) => {
  t.ok(scratch.length > 0);
  t.same(scratch.filter(existsSync), []);
});
