import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { openResearch } from "#clients/research/research.js";
import { validate } from "#clients/research/validate.js";
import { markedSleep } from "../sandbox/owners.js";
import { cli, printed, startCli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { bareRemote, commitFiles, git, gitRepo } from "../support/git.js";
import { until } from "../support/wait.js";
import { runUpTo } from "./support.js";

const PLAN = { name: "Next", plan: "Measure it.", author: "planner" };

await t.test("a stale checkout is refused with the fix", async (t) => {
  const { clone } = bareRemote(t);
  const [ours, theirs] = [clone(), clone()];
  commitFiles(theirs, { "theirs.txt": "1" });
  git(theirs, "push", "-q");
  const research = await openResearch(ours);

  await t.rejects(research.create(PLAN), {
    message: /1 commit behind origin\/main/,
    hint: /git pull --ff-only/,
  });
  commitFiles(ours, { "ours.txt": "1" });
  await t.rejects(research.create(PLAN), { message: /diverged/, hint: /git pull --rebase/ });
  t.match(await research.status({ fetch: false }), { next_protocol_action: /git pull --rebase/ });
  git(ours, "pull", "-q", "--rebase");
  t.has(await research.create(PLAN), { status: "PLAN_READY" });
});

await t.test("steps reach the remote without the owner's unpushed commits", async (t) => {
  const { remote, clone } = bareRemote(t);
  const cwd = clone();
  commitFiles(cwd, { "draft.txt": "PRIVATE-MARKER" });
  const { research } = await runUpTo(cwd, "RESULTS_READY");
  writeFiles(cwd, { ".git/index.lock": "" });
  await t.rejects(research.saveAnalysis({ content: "It is chance.", author: "analyst" }), /index\.lock/);
  rmSync(join(cwd, ".git/index.lock"));
  const { commit_sha } = await research.saveCritique({ content: "One seed only.", author: "critic" });

  t.equal(git(remote, "rev-parse", "main"), commit_sha);
  t.notMatch(git(remote, "log", "--all", "-p"), /PRIVATE-MARKER|draft/);
  t.equal(git(cwd, "status", "--porcelain"), "");
  t.equal(git(cwd, "diff", "--name-only", "origin/main"), "draft.txt");
  for (const dir of [cwd, clone()]) t.has(await validate((await openResearch(dir)).checkout), { ok: true });
  git(cwd, "push", "-q");
  t.equal(git(remote, "show", "main:draft.txt"), "PRIVATE-MARKER", "the owner can still push them");
});

await t.test("an artifact that the command did not write is missing", async (t) => {
  const cwd = gitRepo(t);
  const { run } = await runUpTo(cwd, "PLAN_APPROVED");
  writeFiles(cwd, { "old.json": "1\n", "same.json": "1\n", "plots/old.txt": "1\n" });
  const flags = ["old.json", "same.json", "plots"].flatMap((path) => ["--artifact", path]);
  const command = ["sh", "-c", "echo 1 > same.json; echo 2 > plots/new.txt"];
  const recorded = await cli(t, ["research", "record", "--json", ...flags, "--", ...command], { cwd });
  t.equal(recorded.exitCode, 1);
  t.same(recorded.json().missing_artifacts, ["old.json"]);
  t.same(git(cwd, "ls-tree", "-r", "--name-only", `HEAD:${run}/raw`).split("\n"), [
    "plots/new.txt",
    "same.json",
    "stderr.log",
    "stdout.log",
    "uncommitted.txt",
  ]);
});

await t.test("of two analyses at once, one is saved and neither is lost", async (t) => {
  const { remote, clone } = bareRemote(t);
  const first = clone();
  const { run } = await runUpTo(first, "RESULTS_READY");
  const analyse = async (dir, author) =>
    (await openResearch(dir)).saveAnalysis({ content: `By ${author}.`, author });

  await t.test("a rejected push leaves the checkout as it was, and keeps the text", async (t) => {
    const hook = join(
      writeFiles(remote, { "hooks/pre-receive": "#!/bin/sh\nexit 1\n" }),
      "hooks/pre-receive",
    );
    chmodSync(hook, 0o755);
    const before = git(first, "rev-parse", "HEAD");
    const refusal = await analyse(first, "early").catch((error) => error);
    rmSync(hook);
    t.equal(git(first, "rev-parse", "HEAD"), before);
    t.equal(git(first, "status", "--porcelain"), "");
    t.match(git(first, "show", /git show (\S+)`/.exec(refusal.hint)[1]), "By early.");
  });

  const writers = { a: first, b: first, c: clone() };
  const outcomes = await Promise.allSettled(
    Object.entries(writers).map(([author, dir]) => analyse(dir, author)),
  );
  const winners = Object.keys(writers).filter((_, at) => outcomes[at].status === "fulfilled");
  t.same(
    winners.map((author) => `By ${author}.`),
    [git(remote, "show", `main:${run}/03_ANALYSIS.md`)],
  );
  for (const dir of [first, writers.c]) {
    git(dir, "pull", "-q", "--ff-only");
    t.equal(git(dir, "status", "--porcelain"), "");
  }
});

await t.test("results are saved even if the remote moves during the experiment", async (t) => {
  const { clone } = bareRemote(t);
  const cwd = clone();
  const { research, run } = await runUpTo(cwd, "PLAN_APPROVED");
  const meanwhile = `cd ${clone()} && git pull -q && git -c user.name=x -c user.email=x commit -q --allow-empty -m x && git push -q`;
  const recorded = await cli(t, ["research", "record", "--", "sh", "-c", `${meanwhile} && echo 42`], { cwd });

  t.match(recorded, {
    exitCode: 2,
    stderr: /saved here[^]*git pull --rebase origin main && git push origin main/,
  });
  git(cwd, "pull", "-q", "--rebase");
  t.equal(git(cwd, "show", `HEAD:${run}/raw/stdout.log`), "42");
  t.has(await research.saveAnalysis({ content: "It is 42.", author: "analyst" }), { status: "ANALYZED" });
});

await t.test("a step that met another git at work is finished by the next", async (t) => {
  const dir = gitRepo(t);
  const { research } = await runUpTo(dir, "RESULTS_READY");
  writeFiles(dir, { ".git/index.lock": "" });
  await t.rejects(research.saveAnalysis({ content: "It is chance.", author: "analyst" }), /index\.lock/);
  rmSync(join(dir, ".git/index.lock"));
  t.has(await research.saveCritique({ content: "One seed only.", author: "critic" }), {
    status: "CRITIQUED",
  });
  t.equal(git(dir, "status", "--porcelain"), "");
});

await t.test("an interrupted experiment is kept beside the next, and a failure is a result", async (t) => {
  const cwd = gitRepo(t);
  const { research, run } = await runUpTo(cwd, "PLAN_APPROVED");
  const record = (...args) => cli(t, ["research", "record", "--json", ...args], { cwd });
  t.match(await record("--", "no-such-program"), { exitCode: 2, stderr: /could not be run/ });

  const { sleep, count } = markedSleep();
  const running = startCli(t, ["research", "record", "--", "sh", "-c", `echo epoch 1; exec ${sleep}`], {
    cwd,
  });
  await printed(running, /epoch 1/);
  t.match(await record("--", "true"), { exitCode: 2, stderr: /being recorded/ });
  await t.rejects(research.saveAnalysis({ content: "x", author: "x" }), { hint: /Wait for the experiment/ });
  running.child.kill("SIGKILL");
  await t.resolves(
    until(() => count() === 0),
    "the experiment does not outlive the recording",
  );
  await running.result;

  const failed = await record("--artifact", "absent.json", "--", "sh", "-c", "exit 3");
  t.equal(failed.exitCode, 1);
  t.has(failed.json(), { status: "RESULTS_READY", exit_code: 3, missing_artifacts: ["absent.json"] });
  t.equal(git(cwd, "show", `HEAD:${run}/raw/interrupted-2/stdout.log`), "epoch 1");
});

await t.test(
  "the whole protocol from the command line, in a repository with no commit or identity",
  async (t) => {
    const cwd = tempDir(t);
    const holdout = (args, input) => cli(t, ["research", ...args], { cwd, input });
    t.match(await holdout(["status"]), { exitCode: 2, stderr: /git init/ });
    git(cwd, "init", "-q");

    const { run_path } = (await holdout(["new", "Größe & Maß", "--json"])).json();
    t.match(await holdout(["ready"]), { exitCode: 2, stderr: /still blank/ });
    writeFiles(join(cwd, run_path), { "01_PLAN.md": "Measure it.\n" });
    await holdout(["ready"]);
    await holdout([
      "approve",
      "--digest",
      /PLAN_READY +- +(\w+)/.exec((await holdout(["status"])).stdout)[1],
    ]);
    await holdout(["record", "--", "echo", "--json"]);
    await holdout(["analyze", "-"], "It ran.");
    t.match(await holdout(["critique", "-"], "Fine."), { exitCode: 2, stderr: /must differ/ });
    await holdout(["critique", "-", "--author", "critic"], "Fine.");
    t.match(await holdout(["complete"]), { exitCode: 0, stdout: /is COMPLETED/ });
    t.equal(readFileSync(join(cwd, run_path, "raw/stdout.log"), "utf8"), "--json\n");

    await holdout(["new", "Second thoughts"]);
    t.match(await holdout(["abandon", "--reason", "No time."]), { exitCode: 0, stdout: /is ABANDONED/ });
    t.has(await holdout(["validate", "--all"]), { exitCode: 0 });
    t.equal(git(cwd, "status", "--porcelain"), "");
  },
);
