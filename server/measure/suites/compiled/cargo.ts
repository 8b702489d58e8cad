/**
 * Runs `cargo test` on each integration test file by itself, so one that does not compile fails no other.
 * Tests inside `src/` are part of what a deliverable may rewrite, and never run. After a hang or an
 * abort, the tests that are left are run again.
 */
import { posix } from "node:path";
import { parse } from "smol-toml";
import { foldersOf } from "../../../deliverable/tree.js";
import { REPO_DIR, type RunSuite, type SuiteResult, type SuiteRun } from "../types.js";
import { followTests, MAX_RESTARTS, type TestEvent } from "./follow.js";
import { joinLogs, withToolchain } from "./toolchain.js";
import { textIn } from "./tree.js";

/** Cargo goes by the times of files, and must take nothing of the start's from the cache. */
const TOUCH = `find ${REPO_DIR} -type f -exec touch -c {} +`;

/** With one thread, a test's name is printed before it runs, and the rest of the line after. */
const SEPARATOR = /\n| \.\.\. /;
const STEPS = new Map<string | undefined, TestEvent["step"]>([
  ["ok", "passed"],
  ["FAILED", "failed"],
  ["ignored", "skipped"],
]);

export const runCargoSuite: RunSuite = async (run) => {
  const targets = await Promise.all(run.files.map((file) => targetOf(run, file)));
  const split = run.command.includes("--") ? run.command.indexOf("--") : run.command.length;
  const [cargo, forTests] = [run.command.slice(0, split), run.command.slice(split + 1)];

  return withToolchain(run, async (toolchain) => {
    await toolchain.start(TOUCH, { logStdout: true }).ended;
    const results: SuiteResult[] = [];
    const logs: string[] = [];
    let restarts = 0;
    for (const [at, file] of run.files.entries()) {
      const done: string[] = [];
      for (let wasCut = true; wasCut; ) {
        const options = [
          "--test-threads=1",
          "--color=never",
          "--exact",
          ...done.flatMap((name) => ["--skip", name]),
        ];
        const command = [...cargo, ...(targets[at] ?? []), "--", ...forTests, ...options];
        const followed = await followTests(toolchain, command, run.limits, {
          separator: SEPARATOR,
          read: reader(file),
        });
        for (const result of followed.results) {
          const name = result.id.slice(file.length + 2);
          const [, message] = followed.log.split(`---- ${name} stdout ----\n`);
          results.push(message ? { ...result, message: message.split(/^(?:---- |failures:)/m)[0] } : result);
          done.push(name);
        }
        logs.push(followed.log);
        wasCut =
          followed.results.some(({ status }) => /crash|time|memory/.test(status)) &&
          restarts++ < MAX_RESTARTS;
      }
    }
    return { results, log: joinLogs(logs) };
  });
};

function reader(file: string): (line: string) => TestEvent {
  let id: string | undefined;
  return (line) => {
    const [, name] = /^test (\S+)(?: - should panic)?$/.exec(line) ?? [];
    if (name) {
      id = `${file}::${name}`;
      return { id, step: "started", output: `${line} ... ` };
    }
    return { id, step: STEPS.get(/^(\w+)(?:$|, )/.exec(line)?.[1]), output: `${line}\n` };
  };
}

/** The options that pick a file's package and target. */
async function targetOf({ tree }: SuiteRun, file: string): Promise<string[]> {
  const usual = file.endsWith("/main.rs") ? posix.basename(posix.dirname(file)) : posix.basename(file, ".rs");
  for (const folder of [".", ...foldersOf(file)].reverse()) {
    const manifest = posix.join(folder, "Cargo.toml");
    const text = await textIn(tree, manifest);
    if (!text) continue;
    const listed = parse(text).test as { name: string; path?: string }[] | undefined;
    const own = listed?.find(({ path }) => path && posix.join(folder, path) === file);
    return ["--manifest-path", posix.join(REPO_DIR, manifest), "--test", own?.name ?? usual];
  }
  return ["--test", usual];
}
