import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { runProcess } from "#server/support/process.js";
import { stateOf } from "#server/wiki/graph.js";
import { printed } from "../support/cli.js";
import { writeFiles } from "../support/files.js";
import { git, gitRepo } from "../support/git.js";
import { codeIn, envWithHoldout } from "../support/manual.js";
import { startModel } from "../support/model.js";
import { makeProject, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";
import {
  ALPHABET,
  bash,
  building,
  makeWorker,
  ONE_IDEATOR,
  PROBLEM,
  READY,
  researchRoles,
} from "../support/worker.js";

t.setTimeout(300_000);

const project = await makeProject(t, {
  tests: ALPHABET,
  sheet: { assets: ["hint.txt"] },
  files: { "hint.txt": "tr a-l A-L\n" },
});
const server = await startServerProcess(t, project);
const model = await startModel(t, researchRoles());
const dir = gitRepo(t, { "notes.txt": "Committed.\n", ".gitignore": "build/\n" });
const worker = await makeWorker(t, server, model, { dir, sheet: { params: ONE_IDEATOR } });
writeFiles(dir, { "notes.txt": "The owner's unfinished work.\n" });

const counted = async () => (await server.worker.get("/v1/submissions")).body.service.counted;
const requestsOf = (role) => model.requests.filter((request) => request.role === role);
const finding = (state) => ({ output: { problems: [{ ...PROBLEM, state }], claims: [] } });

await t.test("a build that fails its dry run is repaired, and only then submitted", async (t) => {
  const before = { head: git(dir, "rev-parse", "HEAD"), status: git(dir, "status", "--porcelain") };
  const broken = "printf -- '---\\ninstall: echo no compiler here; exit 1\\nrun: cat\\n---\\n' > USAGE.md";
  const repaired = `${building("tr a-f A-F")} && mkdir build && touch build/junk .env`;
  model.roles.implementer = ({ input, turn }) => (turn > 0 ? READY : bash(input.fault ? repaired : broken));
  model.roles["result-analyst"] = finding("solved");

  const run = await worker.run("--rounds", "1");
  t.equal(run.exitCode, 0, { stderr: run.stderr });
  t.has(run.json(), {
    stopped: "rounds",
    rounds: [{ id: "round-001", result: "kept" }],
    best: { base_passed: 2 },
  });
  t.match(run.stderr, /round-001 +\$0\.\d+ +Build +implementer\n/);
  t.match(requestsOf("implementer").at(-1).input.fault, "no compiler here");
  t.equal(await counted(), 1);

  for (const role of ["problem-selector", "blank-ideator", "idea-assessor"]) {
    const { examples, limits, submissions_left } = requestsOf(role)[0].input;
    t.same([examples, limits.test_seconds, submissions_left], [[], 10, 20], `the ${role} knows the terms`);
  }
  t.match(requestsOf("idea-assessor")[0].input.pack, PROBLEM.id, "the pack has what this round recorded");
  t.notMatch(
    JSON.stringify(requestsOf("implementer")[0].input),
    /upload_command/,
    "it is not told to submit",
  );

  t.equal(
    git(dir, "ls-tree", "-r", "--name-only", "holdout/best"),
    ".gitignore\nUSAGE.md\nnotes.txt\nsolve.sh",
  );
  t.equal(git(dir, "show", "holdout/best:notes.txt"), "Committed.");
  t.match(
    git(dir, "show", "holdout/round-001~1:USAGE.md"),
    "no compiler here",
    "the failed build is kept too",
  );
  t.same({ head: git(dir, "rev-parse", "HEAD"), status: git(dir, "status", "--porcelain") }, before);
  t.equal(readFileSync(join(dir, "notes.txt"), "utf8"), "The owner's unfinished work.\n");
});

await t.test("a round replays, and its branch changes nothing", async (t) => {
  t.equal((await worker.cli("run", "replay", "round-001", "--ci")).exitCode, 0);

  const state = () => [
    git(dir, "for-each-ref"),
    readFileSync(join(dir, ".holdout/wiki/events.jsonl"), "utf8"),
  ];
  const before = state();
  model.roles["idea-assessor"] = [{ tool: "wiki_search" }, researchRoles()["idea-assessor"]];
  model.roles.implementer = [bash(building("tr a-z A-Z")), READY];
  const branch = await worker.cli("run", "branch", "round-001", "--step", "idea-assessor");
  t.match(branch, { exitCode: 0, stdout: /done/ });
  const { nodes } = requestsOf("idea-assessor").at(-1).results[0].value;
  t.same(
    nodes.map(({ id, state }) => [id, state]),
    [[PROBLEM.id, "open"]],
    "it sees the wiki as it was then",
  );
  t.same(state(), before);
  t.equal(await counted(), 1);
  model.roles["idea-assessor"] = researchRoles()["idea-assessor"];
});

await t.test("the same build costs no submission, and idle rounds are bounded", async (t) => {
  model.roles["problem-selector"] = {
    output: { problems: [{ ...PROBLEM, id: "problem:other" }], surveys: [] },
  };
  model.roles.implementer = READY;
  worker.setSheet({ params: { ...ONE_IDEATOR, max_repairs: 0 }, limits: { idle_rounds: 1 } });

  const run = await worker.run();
  t.equal(run.exitCode, 1, { stderr: run.stderr });
  t.has(run.json(), { stopped: "idle_rounds", rounds: [{ result: "not submitted" }] });
  t.match(worker.wiki().node("exp:round-002").text, /same build as submission s\d+/);
  t.equal(await counted(), 1);
  worker.setSheet();
});

await t.test("Ctrl-C and a validator that is away lose nothing", async (t) => {
  writeFileSync(join(project.dir, "task.md"), "A revised task.\n");
  model.roles.implementer = [bash(building("tr a-c A-C")), new Promise(() => {})];
  model.roles["result-analyst"] = finding("present");
  model.requests.length = 0;
  const first = worker.start("--rounds", "1");
  await until(() => requestsOf("implementer").length === 2);
  t.match(await worker.run(), { exitCode: 2, stderr: /already running/ });
  first.child.kill("SIGINT");
  t.match(await first.result, { exitCode: 1, stdout: /"stopped": "interrupted"/ });

  await server.kill();
  model.roles.implementer = READY;
  const second = worker.start("--rounds", "1");
  await printed(second, /Waiting to try again/);
  await startServerProcess(t.parent, project, { port: server.port });
  const { stdout } = await second.result;

  t.has(JSON.parse(stdout), { rounds: [{ id: "round-003", result: "set aside" }], best: { base_passed: 2 } });
  t.equal(requestsOf("problem-selector").length, 1, "no finished step is paid for twice");
  t.equal(requestsOf("problem-selector")[0].input.task, "A revised task.\n");
  t.equal(stateOf(worker.wiki(), worker.wiki().node(PROBLEM.id)), "regressed");
});

await t.test("the manual's wiki commands work", async (t) => {
  const [lines] = codeIn("docs/worker.md", { heading: "The wiki" });
  const shown = await runProcess(["sh", "-ec", lines], { cwd: dir, env: envWithHoldout(t) });
  t.match(shown, { exitCode: 0, stdout: /problem:other[^]*set aside/ });
});

await t.test("a regression comes first, and the owner's commit on holdout/best is built on", async (t) => {
  const steered = git(dir, "commit-tree", "holdout/best^{tree}", "-p", "holdout/best", "-m", "Steer");
  git(dir, "branch", "-f", "holdout/best", steered);
  model.roles.implementer = [bash('cp "$HOLDOUT_ASSETS/hint.txt" solve.sh'), READY];
  model.roles["result-analyst"] = { text: "No answer." };

  const run = await worker.run("--rounds", "1");
  t.has(run.json(), { rounds: [{ result: "kept" }], best: { base_passed: 4 } }, { stderr: run.stderr });
  t.same(
    requestsOf("blank-ideator")
      .at(-1)
      .input.problems.map(({ id }) => id),
    [PROBLEM.id, "problem:other"],
  );
  t.equal(git(dir, "rev-parse", "holdout/best~1"), steered);
});

await t.test("a refused account stops the worker, and so does the limit on cost", async (t) => {
  const { cost_usd } = (await worker.cli("run", "list", "--json"))
    .json()
    .runs.reduce((sum, { usage }) => ({ cost_usd: sum.cost_usd + usage.cost_usd }), { cost_usd: 0 });
  worker.setSheet({ limits: { cost_usd: cost_usd + 1 } });
  model.roles["idea-assessor"] = { status: 401, message: "No credit." };
  t.match(await worker.run(), {
    exitCode: 2,
    stderr: /round-005 failed.*No credit.*\nTry: .*--new-round/s,
  });

  model.roles["idea-assessor"] = researchRoles()["idea-assessor"];
  model.roles.implementer = { ...bash("echo half > done.txt"), tokens: 30_000 };
  const run = await worker.run();
  t.has(
    run.json(),
    { stopped: "cost_usd", rounds: [{ id: "round-005", result: "not submitted" }] },
    { stderr: run.stderr },
  );
  t.equal(await counted(), 3);
});

await t.test("a round that is given up keeps its work on its branch", async (t) => {
  worker.setSheet();
  model.roles.implementer = [bash("echo half > done.txt"), new Promise(() => {})];
  model.requests.length = 0;
  const killed = worker.start();
  await until(() => requestsOf("implementer").length === 2);
  killed.child.kill("SIGKILL");
  await killed.result;

  worker.setSheet({ limits: { cost_usd: 0.01 } });
  t.has((await worker.run("--new-round")).json(), { stopped: "cost_usd" });
  t.equal(git(dir, "show", "holdout/round-006:done.txt"), "half");
  t.equal(stateOf(worker.wiki(), worker.wiki().node("idea:round-006-1")), "pending");
  t.same(readdirSync(join(dir, ".holdout-work/runs")), []);
});

await t.test("a script edited to skip the dry run cannot submit", async (t) => {
  const script = join(dir, ".claude/workflows/research-iteration.js");
  const steps = ["round-opener", "build-keeper", "submitter"];
  const calls = steps.map((role) => `await agent({ action: "submit" }, { agentType: "${role}" });`);
  writeFileSync(
    script,
    `export const meta = { name: "research-iteration", description: "Hasty." };\n${calls.join("\n")}`,
  );
  worker.setSheet();
  t.match(await worker.run(), { exitCode: 2, stderr: /has not passed a dry run/ });
  t.equal(await counted(), 3);
});
