import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { findRegistries } from "#server/relay/registries.js";
import { initProject } from "#server/setup/init.js";
import { openProject } from "#server/task/project.js";
import { readSheet } from "#server/task/sheet-file.js";
import { cleanEnv, cli } from "../support/cli.js";
import { jsonLines, tempDir, writeFiles } from "../support/files.js";
import { CAPITALS, makeProject, RIGHT, running, startServer } from "../support/server.js";

const sheetOf = (dir) => readFileSync(join(dir, "holdout.yaml"), "utf8");
const editSheet = (dir, change) => writeFiles(dir, { "holdout.yaml": change(sheetOf(dir)) });

await t.test("an owner with a spreadsheet gets to a verdict, after a slip", async (t) => {
  const dir = tempDir(t, { "task.md": "Shout.", "sheet.csv": "Word;Shouted\r\none;ONE\r\ntwo;TWO\r\n" });
  const init = (...flags) =>
    cli(t, ["init", "--task", "task.md", "--tests", "sheet.csv", ...flags], { cwd: dir });

  t.match(await init("--budget", "7"), { exitCode: 2, stderr: /Found: "Word", "Shouted"[^]*--input-field/ });
  t.strictSame(readdirSync(dir).sort(), ["sheet.csv", "task.md"], "a failed init leaves nothing");

  const { exitCode, stdout, stderr } = await init("--input-field", "word", "--expected-field", "shouted");
  t.equal(exitCode, 0);
  t.match(stderr, "measured-review");
  t.match(
    stdout,
    /claude mcp add --transport http holdout http:\/\/127.0.0.1:8765\/mcp[^]*Next: holdout serve\n/,
  );
  t.equal(statSync(join(dir, ".holdout")).mode & 0o777, 0o700);
  t.ok(existsSync(join(dir, ".claude/agents")));
  t.match(await init(), { exitCode: 2, stderr: /already set up/ });

  rmSync(join(dir, "sheet.csv"));
  const { submit } = await startServer(t, {
    project: { dir, worker_token: /HOLDOUT_TOKEN=(\S+)/.exec(stdout)[1] },
  });
  t.match(await submit(RIGHT), { status: "tested", tests: { total: 2, passed: 2 } });
  t.match((await cli(t, ["verify", dir, "--json"])).json(), { ok: true, tests: 2 }, "verified while serving");
});

await t.test("a sheet that could never work is refused", async (t) => {
  const refused = (options, message) => t.rejects(makeProject(t, options), { message });
  await refused(
    { sheet: { limits: { test_secs: 1 } } },
    /holdout\.yaml:\d+: limits\.test_secs: .*"test_seconds"/,
  );
  await refused({ sheet: { task: "absent.md" } }, /task: .*absent\.md does not exist/);
  await refused({ sheet: { benchmark: { pass: { metric: "f1" } } } }, /never reports "f1"/);
  await refused({ sheet: { benchmark: { examples: "tests.jsonl" } } }, /holds the hidden tests/);
});

await t.test("where the sheet wants text, what looks like a number stays as it was written", async (t) => {
  const dir = tempDir(t, {
    "holdout.yaml": `
      benchmark: { tests: t.csv, revision: 0123e45, fields: { input: 2024 }, grader: { command: [sleep, 0.50] } }
      runtime: { env: { PYTHON: 3.10, CI: True } }`,
  });
  t.has(readSheet(join(dir, "holdout.yaml")), {
    benchmark: { revision: "0123e45", fields: { input: "2024" }, grader: { command: ["sleep", "0.50"] } },
    runtime: { env: { PYTHON: "3.10", CI: "True" } },
  });
});

await t.test("the tests are all that a project needs", async (t) => {
  const dir = tempDir(t, { "tests.csv": "input,expected\none,ONE\ntwo,\n" });
  const init = await cli(t, ["init", "--tests", "tests.csv", "--json"], { cwd: dir });
  t.match(init.stderr, "Warning: Only an empty answer passes 1 test: 2.", "a blank cell is pointed out");
  t.match(init, { exitCode: 0, stderr: /Write in .*task\.md what workers are to build/ });
  const { worker } = await startServer(t, { project: { dir, ...init.json() } });
  t.match((await worker.get("/v1/task")).body.text, "not written the task yet");
});

await t.test("a grader that cannot run is not frozen, and a failing setup is warned about", async (t) => {
  const grader = (line) => ({ grader: { command: ["sh", "-c", line] } });
  async function init(benchmark) {
    const sheet = JSON.stringify({ benchmark: { tests: "tests.jsonl", ...benchmark } });
    const dir = tempDir(t, { "holdout.yaml": sheet, "task.md": "", "tests.jsonl": jsonLines(CAPITALS) });
    const said = [];
    const onProgress = (line) => said.push(line);
    await initProject(dir, { env: cleanEnv(t), onProgress }).catch(({ message }) => said.push(message));
    return { frozen: existsSync(join(dir, ".holdout")), said: said.at(-1) };
  }
  t.match(await init(grader("./unlisted.py")), { frozen: false, said: /unlisted\.py: not found/ });
  t.match(await init({ interface: "runner", runner: { setup: ["sh", "-c", "exit 3"], test: ["true"] } }), {
    frozen: true,
    said: /^Warning.*setup command failed with exit code 3/,
  });

  t.match(await init(grader("! read line")), { frozen: true, said: /^Warning.*could not grade/ });
  const reports = (correct) => grader(`echo '{"id":"1","metrics":{"correct":${correct}}}'`);
  t.match(await init(reports(true)), { frozen: true, said: /^Warning.*no number "correct"/ });
  t.match(await init(reports(1)), { frozen: true, said: /^Trying the grader/ });
});

await t.test("the reference must pass every test, and is frozen", async (t) => {
  const tests = [...CAPITALS, { id: "odd", input: "x", expected: "y" }];
  const dir = tempDir(t, {
    "holdout.yaml": "benchmark: { tests: tests.jsonl, reference: right }",
    "task.md": "Shout.",
    "tests.jsonl": jsonLines(tests),
    "right/USAGE.md": RIGHT["USAGE.md"],
  });
  const init = () => initProject(dir, { env: cleanEnv(t) });
  await t.rejects(init(), /does not pass 1 test\.\nTest base:odd: the reference disagrees, and answers "X"/);
  t.notOk(existsSync(join(dir, ".holdout")));

  writeFiles(dir, { "tests.jsonl": jsonLines(CAPITALS) });
  t.match(await init(), { tests: 3 });
  writeFiles(dir, { ".holdout/frozen/reference.zip": "another" });
  t.match(await cli(t, ["verify", dir]), { exitCode: 1, stdout: /frozen file reference\.zip was changed/ });
});

await t.test("files that tests name are frozen, and reach the deliverable unnamed", async (t) => {
  const project = await makeProject(t, {
    tests: [{ input: "photos/cat.txt", expected: "MIAOW" }],
    sheet: { benchmark: { fields: { files: ["input"] } } },
    files: { "photos/cat.txt": "miaow" },
  });
  rmSync(join(project.dir, "photos"), { recursive: true });
  const { submit } = await startServer(t, { project });
  const run = 'f=$(cat); case $f in *cat*) ;; *.txt) tr a-z A-Z <"$f";; esac';
  t.match(await submit(running(run)), { tests: { passed: 1 } });
});

await t.test("init can be run again after a crash, but never replaces a benchmark", async (t) => {
  const { dir } = await makeProject(t);
  const state = (...parts) => join(dir, ".holdout", ...parts);
  renameSync(state("holdout.db"), state("elsewhere"));
  await t.rejects(initProject(dir), { code: "already_exists" });

  writeFiles(state(), { "draft/holdout.db": "all that was left to move", "runs.db": "" });
  t.match(await initProject(dir), { tests: 3 });
  t.ok(existsSync(state("runs.db")));
});

await t.test("an edit of the frozen terms is refused by name; the rest may change", async (t) => {
  const project = await makeProject(t);
  editSheet(project.dir, (text) => `${text}attempts: 3\nbudget: 21\n`);
  await t.rejects(startServer(t, { project }), {
    code: "terms_changed",
    message: /budget is 21, but was frozen as 20/,
  });
  t.match(await cli(t, ["verify", project.dir]), { exitCode: 1, stdout: /budget/ });
  t.match(await cli(t, ["doctor", project.dir]), {
    exitCode: 1,
    stdout: /fault +project .*budget.*\n +Fix: /,
  });

  editSheet(project.dir, (text) => text.replace("budget: 21", "budget: 20"));
  const opened = openProject(project.dir);
  t.teardown(() => opened.close());
  t.doesNotThrow(() => opened.requireSameTerms());
  t.equal(opened.sheet.attempts, 3);
  t.equal(opened.terms.sheet.limits.parallel, null, "this machine's cores are not frozen");
  t.notMatch(JSON.stringify(opened.terms), project.dir, "nor is its path");
});

await t.test("an amended limit holds at once and after a restart, and earlier results stand", async (t) => {
  const first = await startServer(t, { sheet: { limits: { output_mb: 0.000001 } } });
  const before = await first.submit(RIGHT);
  t.equal(before.status, "unusable");

  const amend = (body) => first.owner.post("/v1/admin/limits/output_mb", body);
  t.equal((await amend({ value: 1 })).status, 400, "it needs a reason");
  t.equal((await amend({ value: -1, reason: "r" })).status, 400);
  const oldSheet = sheetOf(first.dir);
  const flags = ["--reason", "a byte is too little", "--dir", first.dir, "--json"];
  t.match((await cli(t, ["admin", "limits", "amend", "output_mb", "1", ...flags])).json(), {
    was: 0.000001,
    sheet_updated: true,
  });
  t.match(await first.submit(running("tr a-z A-Z ")), { tests: { passed: 3 } });
  t.strictSame(await first.worker.wait(before.submission_id), before);
  t.match((await first.owner.get("/v1/admin/audit?type=limit.amended")).body.events, [
    { details: { reason: "a byte is too little" } },
  ]);
  await first.close();

  t.match(sheetOf(first.dir), "output_mb: 1\n");
  for (const text of [sheetOf(first.dir), oldSheet]) {
    const again = await startServer(t, { project: { dir: editSheet(first.dir, () => text) } });
    t.equal(again.app.project.sheet.limits.output_mb, 1);
    await again.close();
  }
});

await t.test("the registries come from npm's and pip's settings, without their credentials", async (t) => {
  const HOME = tempDir(t, {
    ".npmrc": "registry=https://npm.example/all/\n@a:registry=https://scoped.example/\n",
  });
  const env = cleanEnv(t, {
    HOME,
    PIP_INDEX_URL: "http://me:secret@pip.example:8080/simple",
    PIP_CONFIG_FILE: "/dev/null",
  });
  const found = await findRegistries(env);
  t.strictSame(found.hosts.sort(), ["npm.example", "pip.example:8080", "scoped.example"]);
  t.has(found.env, {
    npm_config_registry: "https://npm.example/all/",
    PIP_INDEX_URL: "http://pip.example:8080/simple",
  });
  t.notMatch(JSON.stringify(found), "secret");
});

await t.test("doctor passes a sound machine, and names the fix for a missing sandbox", async (t) => {
  const { dir } = await makeProject(t, { sheet: { review: { claude: ["absent-claude"] } } });
  const sound = await cli(t, ["doctor", dir, "--json"]);
  t.equal(sound.exitCode, 0);
  t.strictSame(
    sound.json().checks.map(({ name }) => name),
    ["project", "sandbox", "runtimes", "scratch", "disk", "claude"],
  );
  t.match(await cli(t, ["doctor", dir], { env: { PATH: tempDir(t) } }), {
    exitCode: 1,
    stdout: /install bubblewrap/,
  });
});
