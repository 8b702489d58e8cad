import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { parse } from "yaml";
import { runProcess } from "#server/support/process.js";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { bareRemote, git, gitRepo } from "../support/git.js";
import { codeIn, envWithHoldout } from "../support/manual.js";
import { overStdio, runUpTo } from "./support.js";

const EXPERIMENT = `echo "accuracy $1"; echo warming up >&2; echo "{}" > "$HOLDOUT_RAW_DIR/metrics.json"; echo "$1" > out.log`;

/** Each tool that depends on the state, with the one state that allows it. */
const GUARDED = [
  ["create_planned_run", "COMPLETED", { name: "x", plan: "x", author: "x" }],
  ["load_analysis_context", "RESULTS_READY", {}],
  ["save_analysis", "RESULTS_READY", { content: "x", author: "x" }],
  ["load_critique_context", "ANALYZED", {}],
  ["save_critique", "ANALYZED", { content: "x", author: "x" }],
  ["complete_run", "CRITIQUED", {}],
];

await t.test("two full cycles through an MCP client", async (t) => {
  const { remote, clone } = bareRemote(t, { "experiment.sh": EXPERIMENT, ".gitignore": "*.log\n" });
  const cwd = clone();
  const holdout = (...args) => cli(t, ["research", ...args], { cwd });
  t.equal((await holdout("init")).exitCode, 0);
  writeFiles(cwd, { "staged.txt": "the owner's own work" });
  git(cwd, "add", "staged.txt");
  const start = git(cwd, "rev-parse", "HEAD");
  const { tools, call } = await overStdio(t, cwd);
  t.equal(tools.length, 10);
  t.notMatch(tools.map(({ name }) => name).join(), /approve/);

  async function onlyInOrder(status, next) {
    for (const [tool, , input] of GUARDED.filter(([, allowedIn]) => allowedIn !== status)) {
      t.match(await call(tool, input), { code: "wrong_state", hint: next }, JSON.stringify([status, tool]));
    }
  }

  await onlyInOrder("COMPLETED", /create_planned_run/);
  t.has(await call("load_planning_context"), { parent_run: null, analysis: null });
  const plan = { name: "Does it work?", plan: "Try 0.5.", author: "planner", run_date: "2026-03-01" };
  const first = await call("create_planned_run", plan);
  t.has(first, { run_path: "research_runs_history/2026-03-01/exp01_does-it-work", status: "PLAN_READY" });
  await onlyInOrder("PLAN_READY", /research approve/);
  t.match(await holdout("record", "--", "true"), { exitCode: 2, stderr: /research approve/ });

  const unattended = await cli(t, ["research", "approve"], { cwd, env: { CLAUDECODE: "1" } });
  t.match(
    unattended,
    { exitCode: 2, stderr: /Try 0\.5/ },
    "in an agent's shell, it shows the plan and stops",
  );
  t.match(await holdout("approve", "--digest", "0".repeat(12)), { exitCode: 2, stderr: /has digest/ });
  await holdout("approve", "--digest", /--digest (\w+)/.exec(unattended.stderr)[1]);
  await onlyInOrder("PLAN_APPROVED", /research record/);

  const code = git(cwd, "rev-parse", "HEAD");
  await holdout("record", "--artifact", "out.log", "--seed", "7", "--", "sh", "experiment.sh", "0.5");
  await onlyInOrder("RESULTS_READY", /save_analysis/);
  const evidence = await call("load_analysis_context");
  t.has(evidence.manifest.experiment, {
    code_commit_sha: code,
    command: "sh experiment.sh 0.5",
    exit_code: 0,
    seeds: [7],
  });
  t.same(
    evidence.raw_artifacts.map(({ path }) => path.slice("raw/".length)),
    ["metrics.json", "out.log", "stderr.log", "stdout.log", "uncommitted.txt"],
  );
  t.has(await call("read_run_file", { run_path: first.run_path, relative_path: "raw/stdout.log" }), {
    content: "accuracy 0.5",
  });

  await call("save_analysis", { content: "It is chance.", author: "Analyst", run_path: null });
  await onlyInOrder("ANALYZED", /save_critique/);
  t.has(await call("load_critique_context"), { analysis: "It is chance.\n" });
  t.has(await call("save_critique", { content: "Fine.", author: " analyst" }), { code: "forbidden" });
  await call("save_critique", { content: "One seed only.", author: "critic" });
  await onlyInOrder("CRITIQUED", /complete_run/);
  await call("complete_run");
  await onlyInOrder("COMPLETED", /create_planned_run/);

  const commits = git(cwd, "rev-list", `${start}..HEAD`).split("\n");
  t.equal(commits.length, 7, "one commit for each transition");
  const committed = git(cwd, "show", "--name-only", "--format=", ...commits).split("\n");
  t.same(
    committed.filter((path) => !path.startsWith(`${first.run_path}/`)),
    [],
  );

  t.has(await call("load_planning_context"), { analysis: "It is chance.\n", critique: "One seed only.\n" });
  const second = await call("create_planned_run", { ...plan, name: "More seeds" });
  const { plan_sha256 } = await call("get_latest_run", { status: "PLAN_READY" });
  t.match(await holdout("approve"), { exitCode: 0, stderr: plan_sha256.slice(0, 12) });
  await holdout("record", second.run_id, "--seed", "1", "--", "sh", "experiment.sh", "0.9");
  await call("save_analysis", { content: "Better.", author: "analyst", run_path: second.run_path });
  await call("save_critique", { content: "Agreed.", author: "critic" });
  const done = await call("complete_run");

  t.equal(git(remote, "rev-parse", "main"), done.commit_sha);
  t.equal(git(cwd, "status", "--porcelain"), "A  staged.txt");
  const status = await call("get_research_status");
  t.has(status, { total_runs: 2, latest: { run_id: "2026-03-01_exp02" } });
  t.same(status.active_runs, []);
  const fresh = clone("-c", "core.autocrlf=true");
  const manifest = parse(readFileSync(join(fresh, second.run_path, "00_MANIFEST.yaml"), "utf8"));
  t.same(manifest.parent_run, { run_id: first.run_id, path: first.run_path });
  t.has(await cli(t, ["research", "validate", "--all"], { cwd: fresh }), {
    exitCode: 0,
    stdout: "2 runs valid.\n",
  });
});

await t.test("read_run_file", async (t) => {
  const dir = gitRepo(t);
  const log = Array.from({ length: 5000 }, (_, at) => `line ${at + 1}`).join("\n");
  const wide = "é€".repeat(15_000);
  const { run } = await runUpTo(dir, "RESULTS_READY", { log, wide, empty: "", binary: "a\0b" });
  const { call } = await overStdio(t, dir);
  const read = (relative_path, more) => call("read_run_file", { run_path: run, relative_path, ...more });
  async function pages(path, cursor) {
    const page = await read(path, { cursor });
    return page.next_cursor === null ? [page] : [page, ...(await pages(path, page.next_cursor))];
  }

  await t.test("pages by lines, and within a line that is longer than a page", async (t) => {
    const [first, second, ...rest] = await pages("raw/log");
    t.equal(second.start_line, first.end_line + 1);
    t.equal([first, second, ...rest].map(({ content }) => content).join("\n"), log);
    t.equal((await pages("raw/wide")).map(({ content }) => content).join(""), wide);
    t.has(await read("raw/log", { start_line: 2, end_line: 3 }), {
      content: "line 2\nline 3",
      total_lines: 5000,
    });
    t.has(await read("raw/log", { start_line: 5000, end_line: 9000 }), {
      content: "line 5000",
      end_line: 5000,
    });
    t.has(await read("raw/empty"), { content: "", total_lines: 0 });
    t.has(await read("raw/log", { start_line: 5001 }), { code: "bad_input" });
    t.has(await read("raw/binary"), { code: "bad_input" });
  });

  await t.test("stays inside the run", async (t) => {
    const outside = tempDir(t, {
      "secret.txt": "secret",
      "00_MANIFEST.yaml": "run_id: x\nstatus: COMPLETED",
    });
    symlinkSync(join(outside, "secret.txt"), join(dir, run, "file-link"));
    symlinkSync(outside, join(dir, run, "folder-link"));
    symlinkSync("raw/log", join(dir, run, "inner-link"));
    symlinkSync(outside, join(dir, run, "../exp02_link"));
    for (const path of [
      "../../../README.md",
      join(outside, "secret.txt"),
      "file-link",
      "folder-link/secret.txt",
    ]) {
      t.has(await read(path), { code: "forbidden" }, path);
    }
    for (const run_path of [".", `${run}/../exp02_link`, run.replace(/exp01.*/, "exp02_link"), outside]) {
      t.has(await read("secret.txt", { run_path }), { code: "not_found" }, run_path);
    }
    t.has(await read("inner-link", { end_line: 1 }), { content: "line 1" });
  });
});

await t.test(
  "the manual's first steps work, and push nothing that the owner has not committed",
  async (t) => {
    const { remote, clone } = bareRemote(t, { "key.txt": "none\n" });
    const cwd = clone();
    writeFiles(cwd, { "plan.md": "Try it.", "key.txt": "KEY-MARKER\n", "metrics.json/.env": "KEY-MARKER\n" });
    const standIns = "claude() { :; }\n";
    const env = envWithHoldout(t);
    writeFiles(cwd, { "train.py": "open('metrics.json/loss', 'w').write('1')" });
    const lines = standIns + codeIn("docs/research.md")[0];
    t.match(await runProcess(["sh", "-ec", lines], { cwd, env }), {
      exitCode: 0,
      stdout: /is RESULTS_READY/,
    });

    const pushed = git(remote, "log", "--all", "-p");
    t.match(pushed, /changed: key.txt/);
    t.notMatch(pushed, /KEY-MARKER/);
    t.match(git(cwd, "show", /git show (refs\S+)`/.exec(pushed)[1]), /^\+KEY-MARKER/m);
  },
);
