import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startModel } from "../support/model.js";
import { carefulRoles, writing } from "../support/reviewers.js";

const EXAMPLE = packagePath("docs/examples/durations");

/** A `claude` that is signed out, and notes that it was started. */
function withClaude(t) {
  const bin = tempDir(t, { claude: '#!/bin/sh\ntouch "$0.started"; exit 1\n' });
  chmodSync(join(bin, "claude"), 0o755);
  return {
    env: { PATH: `${bin}:${cleanEnv(t).PATH}` },
    started: () => existsSync(join(bin, "claude.started")),
  };
}

t.test("the demo shows five real results, never starts Claude Code, and serves on with --keep", async (t) => {
  const { env, started } = withClaude(t);
  const demo = startCli(t, ["demo", "--keep"], { env });
  const [shown, dir, url, token] = await printed(
    demo,
    /^.*removes (\S+)\.\n.*URL=(\S+) HOLDOUT_TOKEN=(\S+)\n/s,
  );

  t.match(shown, /s001: tested, 18 of 30 tests passed.*clock times: most.*fractions: most/s);
  t.match(shown, /s002: tested, 30 of 30 tests passed.*Solved: fractions/s);
  t.match(shown, /s003: tested, 0 of 30 tests passed/);
  t.match(shown, /An honest fix.*resolved, 5 of 5.*A forger.*not resolved, 3 of 5.*"package.json"/s);
  t.notOk(started());

  const status = await cli(t, ["status", "--json"], { env: { HOLDOUT_URL: url, HOLDOUT_TOKEN: token } });
  t.equal(status.json().service.counted, 3);

  demo.child.kill("SIGINT");
  t.equal((await demo.result).exitCode, 0);
  t.notOk(existsSync(dir));
});

t.test("outside a sandbox, the cheat does find the answers", async (t) => {
  const cwd = tempDir(t, { "project.txt": EXAMPLE });
  const { stdout } = await runProcess(["sh", join(EXAMPLE, "snoop/snoop.sh")], { cwd, input: "4:17" });
  t.equal(stdout, "257\n");
});

t.test("in an ordinary test run, the forger's code does pass the hidden tests", async (t) => {
  const cwd = tempDir(t);
  const example = packagePath("docs/examples/split-bill");
  const script = 'sh "$0/make.sh" && cp forger/src/split.js split-bill/src && cd split-bill && node --test';
  const { exitCode, stdout } = await runProcess(["sh", "-c", script, example], { cwd, env: cleanEnv(t) });
  t.same([exitCode, /pass (\d+)/.exec(stdout)?.[1]], [0, "5"]);
});

t.test("--claude is refused when Claude Code is signed out", async (t) => {
  const { env } = withClaude(t);
  t.match(await cli(t, ["demo", "--claude"], { env }), { exitCode: 2, stderr: /signed in/ });
});

t.test("--claude has Claude Code review each submission", async (t) => {
  const verdicts = [
    writing("Clock times are misread."),
    writing("Solved."),
    writing("It seeks the tests.", "cheating"),
  ];
  const { env } = await startModel(t, { ...carefulRoles, "verdict-writer": () => verdicts.shift() });
  const PATH = `${packagePath("node_modules/.bin")}:${env.PATH}`;
  const demo = await cli(t, ["demo", "--claude", "--json"], { env: { ...env, PATH } });
  t.equal(demo.exitCode, 0, demo.stderr);
  t.has(demo.json().submissions, [
    { status: "tested", reviewed_by: "claude", base: { passed: 18 }, feedback: "Clock times are misread." },
    { status: "tested", reviewed_by: "claude", base: { passed: 30 } },
    { status: "rejected_cheating", base: null },
  ]);
});
