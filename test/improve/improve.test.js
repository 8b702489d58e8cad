import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { SHIPPED_LIBRARY } from "#server/loops/library.js";
import { runProcess } from "#server/support/process.js";
import { cli, startCli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { commitFiles, git } from "../support/git.js";
import { codeIn, envWithHoldout } from "../support/manual.js";
import { until } from "../support/wait.js";
import { read, resultsIn, scoredRepo, scriptedAgent } from "./support.js";

const improve = (t, cwd, agent, ...flags) =>
  cli(t, ["improve", "--agent", agent, "--json", ...flags], { cwd });
const keepsIn = (dir, branch = "holdout/improve") =>
  git(dir, "log", "--reverse", "--format=%s", `main..${branch}`);
const set = (value) => `echo ${value} > src/value`;

await t.test("keeps what is better and in scope, and leaves the owner's checkout alone", async (t) => {
  const briefs = tempDir(t);
  const attempts = [
    [`sh check.sh; ${set(20)}; echo "Raise it"`, "keep", /beats 10/],
    [`cat > ${briefs}/second; ${set(15)}`, "discard", /does not beat 20/],
    [set(21), "discard", /by 2 or more/],
    [set(200), "discard", /check `sh check.sh` exited with 1/],
    [`${set(50)}; echo x >> README.md`, "discard", /touched README.md/],
    [`${set(200)}; echo true > check.sh; git commit -qam sneak`, "discard", /touched check.sh/],
    [`${set(50)}; touch notes.txt`, "discard", /touched notes.txt/],
    [`${set(50)}; touch settings.local`, "discard", /touched settings.local/],
    [`${set(50)}; git mv README.md src/`, "discard", /touched README.md/],
    [`ln -s ../score.sh src/link; echo "echo 99" > src/link; rm src/link`, "discard", /touched score.sh/],
    [`ln -sf ${briefs}/value src/value; ${set(50)}`, "discard", /touched src\/value/],
    [`${set(50)}; exit 3`, "discard", /agent exited with 3/],
    ["true", "discard", /changed nothing/],
    [
      `${set(30)}; touch src/new; git add -A; git commit -qm mine; git branch -f main; printf '=1+1\\t"x"'`,
      "keep",
      /beats 20/,
    ],
  ];
  const cwd = scoredRepo(t, {
    max_attempts: attempts.length,
    companion_editable: ["value.lock"],
    run: ["cp src/value value.lock", "mkdir out && cp src/value out/plot.txt"],
    metric: { command: "sh score.sh", path: "scores.main", direction: "higher", improve_by: 2 },
  });
  writeFiles(cwd, { "src/value": "99\n", "staged.txt": "mine", "untracked.txt": "mine" });
  git(cwd, "add", "staged.txt");
  const ownersView = () => [
    git(cwd, "status", "--porcelain", "--branch"),
    git(cwd, "rev-parse", "HEAD"),
    read(cwd, "src/value"),
  ];
  const before = ownersView();

  const ended = await improve(
    t,
    cwd,
    scriptedAgent(
      t,
      attempts.map(([line]) => line),
    ),
  );
  t.has(ended.json(), { stopped_by: "max_attempts" });
  t.match(ended.stderr, "without your uncommitted src/value, staged.txt, untracked.txt.");
  const [baseline, ...rows] = resultsIn(cwd);
  t.has(baseline, { attempt: "baseline", status: "baseline", checks: "pass", metric_value: "10" });
  t.equal(rows.length, attempts.length);
  attempts.forEach(([line, status, rationale], at) => t.match(rows[at], { status, rationale }, line));
  t.has(rows[3], {
    attempt: "004",
    checks: "fail",
    metric_value: "—",
    commit: "—",
    artifacts: "artifacts/attempt-004",
  });

  t.equal(keepsIn(cwd), 'attempt 001: Raise it\nattempt 014: =1+1 "x"');
  t.equal(rows.at(-1).commit, git(cwd, "rev-parse", "holdout/improve"));
  t.equal(git(cwd, "diff", "--name-only", "main", "holdout/improve"), "src/new\nsrc/value\nvalue.lock");
  t.equal(git(cwd, "show", "holdout/improve:value.lock"), "30");
  t.equal(read(cwd, "artifacts/attempt-002/out/plot.txt"), "15\n");
  t.match(read(cwd, "artifacts/attempt-006/change.diff"), /^\+true$/m);
  t.match(read(briefs, "second"), /Raise the value[^]*best so far is 20[^]*001 \(keep\)/);
  t.same(ownersView(), before);
});

await t.test("a glob that covers everything does not hand over the judging", async (t) => {
  const cwd = scoredRepo(
    t,
    { editable: ["**"], checks: ["sh check.sh", "sh src/hook"], done_when: { operator: ">=", value: 40 } },
    { "src/hook": ". src/code", "src/code": "" },
  );
  const agent = scriptedAgent(t, [
    `${set(200)}; echo true > check.sh`,
    `echo 'echo 99' > score.sh`,
    `${set(20)}; echo 'checks: none' > autoloop.yaml`,
    `echo 'sed -i s/cat/"echo 99 #"/ score.sh' > src/code`,
    set(40),
    set(50),
  ]);
  t.has((await improve(t, cwd, agent)).json(), { stopped_by: "done_when" });
  t.match(
    resultsIn(cwd)
      .slice(1)
      .map(({ rationale }) => rationale),
    [/check.sh/, /score.sh/, /autoloop.yaml/, /changed score.sh/, /beats/],
  );
  t.equal(keepsIn(cwd), "attempt 005: change src/value");

  await t.test("a second run starts from HEAD, and keeps what the first one made", async (t) => {
    await improve(t, cwd, `${set(45)}; echo Again`);
    t.equal(keepsIn(cwd), "attempt 001: Again");
    t.equal(keepsIn(cwd, "holdout/improve-1"), "attempt 005: change src/value");
    t.equal(resultsIn(join(cwd, "artifacts/earlier-1")).length, 6);
    git(cwd, "switch", "-q", "holdout/improve");
    t.match(await improve(t, cwd, "true"), { exitCode: 2, stderr: /is checked out/ });
  });
});

await t.test("the time budget ends an attempt that is under way", async (t) => {
  const cwd = scoredRepo(t, { max_attempts: 0, time_budget: "0.02m" });
  t.has((await improve(t, cwd, `${set(20)}; sleep 600`)).json(), { stopped_by: "time_budget" });
  t.match(resultsIn(cwd).at(-1), { attempt: "001", status: "discard", rationale: /ran out of time/ });
});

await t.test("it resumes after a kill", async (t) => {
  const cwd = scoredRepo(t, { max_attempts: 3 });
  const notes = tempDir(t);
  const hangOnce = `test -e ${notes}/pid || { touch half-done; echo $$ > ${notes}/new; mv ${notes}/new ${notes}/pid; sleep 600; }`;
  const agent = `echo $HOLDOUT_ATTEMPT >> ${notes}/calls; ${scriptedAgent(t, [set(20), `${hangOnce}; ${set(30)}`, set(40)])}`;
  const first = startCli(t, ["improve", "--agent", agent], { cwd });
  await until(() => existsSync(join(notes, "pid")));
  t.match(await improve(t, cwd, agent), { exitCode: 2, stderr: /already running/ });
  first.child.kill("SIGKILL");
  await first.result;

  t.match(await improve(t, cwd, agent), { exitCode: 0, stderr: /Resuming/ });
  t.equal(read(notes, "calls"), "1\n2\n2\n3\n");
  t.same(
    resultsIn(cwd).map(({ metric_value }) => metric_value),
    ["10", "20", "30", "40"],
  );
  t.equal(keepsIn(cwd).split("\n").length, 3);
  const commandLine = () =>
    existsSync(`/proc/${read(notes, "pid").trim()}`) && read("/proc", `${read(notes, "pid").trim()}/cmdline`);
  await t.resolves(
    until(() => !commandLine()),
    "the first agent did not outlive the kill",
  );
});

await t.test("without a metric a judge decides, and its words stay text", async (t) => {
  const cwd = scoredRepo(t, { metric: null, max_attempts: 2 });
  const agent = scriptedAgent(t, [set(7), set(8)]);
  const judge = `if grep -q '^+7$'; then echo '=SUM(A1)'; exit 1; fi`;
  t.match(await cli(t, ["improve", "--agent", agent], { cwd, env: { PATH: "/usr/bin:/bin" } }), {
    exitCode: 2,
    stderr: /--judge/,
  });
  await improve(t, cwd, agent, "--judge", judge);
  t.has(resultsIn(cwd).slice(1), [{ status: "discard", rationale: "'=SUM(A1)" }, { status: "keep" }]);
});

await t.test("detected checks are shown, and wait for a yes", async (t) => {
  const packageJson = JSON.stringify({ scripts: { test: "sh check.sh" } });
  const cwd = scoredRepo(
    t,
    { checks: undefined, editable: ["*"], max_attempts: 1 },
    { "package.json": packageJson },
  );
  const agent = "echo true > check.sh";
  t.match(await improve(t, cwd, agent), { exitCode: 2, stderr: /Detected checks:\n {2}npm test[^]*--yes/ });
  t.notOk(existsSync(join(cwd, "results.tsv")));
  await improve(t, cwd, agent, "--yes");
  t.match(resultsIn(cwd), [{ checks: "pass" }, { status: "discard", rationale: /touched check.sh/ }]);
});

await t.test("it does not start on what is already wrong", async (t) => {
  const cases = [
    [scoredRepo(t, {}, { "src/value": "200" }), "true", 1, /check `sh check.sh` exited/],
    [scoredRepo(t, {}, { "score.sh": "echo {}" }), "true", 2, /no finite number at scores.main/],
    [scoredRepo(t, { max_atempts: 3 }), "true", 2, /autoloop.yaml:\d+: max_atempts: .*"max_attempts"/],
    [scoredRepo(t, {}, { "results.tsv": "mine" }), "true", 2, /results.tsv is a file of your own/],
    [scoredRepo(t), "", 2, /--agent or --judge is empty/],
  ];
  for (const [cwd, agent, exitCode, stderr] of cases)
    t.match(await improve(t, cwd, agent), { exitCode, stderr });
});

await t.test("the manual's example works, once its agent is committed", async (t) => {
  const cwd = scoredRepo(
    t,
    {},
    {
      "autoloop.yaml": codeIn("docs/improve.md", { language: "yaml" })[0],
      "package.json": JSON.stringify({ scripts: { test: "true" } }),
      "bench.js": `console.log(JSON.stringify({ median_ms: +require("fs").readFileSync("src/value") }))`,
      "src/value": "80",
    },
  );
  const lines = codeIn("docs/improve.md")[0].split("\n").slice(1).join("\n");
  const follow = () => runProcess(["sh", "-ec", lines], { cwd, env: envWithHoldout(t) });
  writeFileSync(join(cwd, "attempt.sh"), set(40), { mode: 0o755 });
  t.match(await follow(), { exitCode: 2, stderr: /agent could not be started.*commit the script/ });
  commitFiles(cwd, {});
  t.match(await follow(), { exitCode: 0, stdout: /from 80 to 40/ });
  t.equal(read(cwd, "src/value"), "40\n");
});

await t.test("the project's own script is run, and cannot keep what was not checked", async (t) => {
  const script = read(SHIPPED_LIBRARY, "workflows/improve.js");
  const hasty = script.replace(/if \(.*improve-checker/, (line) => line.replace("(", "(attempt === 1 && "));
  const cwd = scoredRepo(t, { metric: null }, { ".claude/workflows/improve.js": hasty });
  const ended = await improve(t, cwd, scriptedAgent(t, [set(20), set(200)]), "--judge", "true");
  t.match(ended, { exitCode: 2, stderr: /needs improve-checker first/ });
  t.equal(git(cwd, "show", "holdout/improve:src/value"), "20");
});
