/**
 * Runs a repository's mocha, jest, vitest, jasmine or node:test suite, beside its code or apart from it.
 *
 *   server ── journal ── the runner, the tests, stand-in modules ══ FIFOs ══ the deliverable's modules
 *                        suite/                       bridge/                code/
 *
 * The runner is the repository's own. suite/ follows it from inside and writes a journal, which the code's
 * sandbox does not have. The server reads that as it grows and keeps the time. When a test hangs or brings
 * either side down, both start again without it.
 */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { open, rm, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify, stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { Mount, Running } from "../../../sandbox/types.js";
import { MB } from "../../../support/bytes.js";
import { DAY_MS } from "../../../support/clock.js";
import { jsonIn } from "../../../support/json.js";
import { LINK_DIR, RESULTS_DIR, SHARED_DIR, type SuiteSandboxes, withSuiteSandboxes } from "../sandboxes.js";
import {
  type EarlyEnd,
  ENDED_EARLY,
  MAX_LOG_LENGTH,
  MAX_TIMEOUTS_IN_A_ROW,
  REPO_DIR,
  type RunSuite,
  type SuiteResult,
  type SuiteRun,
} from "../types.js";
import { createJournalState, fileOfTest, finishedResults, type JournalState, parseEntry } from "./journal.js";
import { CONNECT_FIFO, PLAN_FILE, type SuitePlan, VITEST_SETUP_FILE } from "./places.js";
import { CODE_COMMAND, programsMount, runnerCommand, suiteEnv, VITEST_SETUP } from "./programs.js";
import { clearEditable, type EditableFiles, replaceInTree, writeStandIns } from "./stand-in-files.js";

const POLL_MS = 50;
const MAX_JOURNAL_BYTES = 256 * MB;
const MAX_OUTLINE_BYTES = 16 * MB;

const MAX_RESTARTS = 200;

/** The code's sandbox has no clock of its own: it ends with the suite's. */
const CODE_LIFETIME_MS = DAY_MS;

const Outlines = z.record(z.string(), z.object({ isEsm: z.boolean(), exports: z.array(z.string()) }));

interface Setting {
  run: SuiteRun;
  sandboxes: SuiteSandboxes;
  programs: Mount;
  editable?: EditableFiles;
}

const loadingSeconds = ({ limits }: SuiteRun): number => limits.startup_seconds + limits.test_seconds;

async function startCode({ run, sandboxes, programs }: Setting, editable: EditableFiles): Promise<Running> {
  const code = sandboxes.startCode({
    command: [...CODE_COMMAND, LINK_DIR],
    mounts: [programs],
    seconds: loadingSeconds(run),
  });
  code.ended.catch(() => {});
  code.stdin.end(JSON.stringify(editable.modules.map((path) => posix.join(REPO_DIR, path))));
  let text = "";
  for await (const chunk of code.stdout.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    text += chunk;
    if (chunk.includes("\n") || text.length > MAX_OUTLINE_BYTES) break;
  }
  code.stdout.resume();
  code.allow(CODE_LIFETIME_MS);
  await writeStandIns(run, editable, Outlines.safeParse(jsonIn(text)).data ?? {});
  return code;
}

/** Starts the runner once, and follows it until it ends or must be ended. */
async function startOnce(setting: Setting, plan: SuitePlan) {
  const { run, sandboxes, programs, editable } = setting;
  const onHost = (path: string) => join(sandboxes.resultsDir, posix.basename(path));
  const journal = await open(onHost(plan.journal), "wx+");
  try {
    await rm(onHost(PLAN_FILE), { force: true, recursive: true });
    await writeFile(onHost(PLAN_FILE), JSON.stringify(plan), { flag: "wx" });
    await sandboxes.share();
    const code = editable && (await startCode(setting, editable));
    const suite = sandboxes.startSuite({
      command: runnerCommand(run.framework, run.command, plan.files),
      env: suiteEnv(run.framework),
      mounts: [programs],
      logStdout: true,
      seconds: loadingSeconds(run),
    });
    suite.stdin.end();
    let hasEnded = false;
    const ended = Promise.allSettled([suite.ended]).then(() => (hasEnded = true));

    const state = createJournalState();
    const decoder = new StringDecoder();
    const buffer = Buffer.alloc(MB);
    let [position, rest] = [0, ""];
    for (;;) {
      const isLast = hasEnded;
      const { bytesRead } = await journal.read(buffer, 0, buffer.length, position);
      position += bytesRead;
      const lines = decoder.write(buffer.subarray(0, bytesRead)).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      // What follows the loss of the code says nothing about which test caused it.
      for (const entry of lines.map(parseEntry)) if (entry && !state.isLost) state.add(entry);
      if (state.isLost || position > MAX_JOURNAL_BYTES || (isLast && bytesRead === 0)) break;
      if (lines.length > 0)
        suite.allow(1000 * (state.running.size > 0 ? run.limits.test_seconds : loadingSeconds(run)));
      if (bytesRead < buffer.length) await Promise.race([ended, sleep(POLL_MS)]);
    }
    // Ended for its memory, the code's sandbox says so a moment after its process is gone.
    if (state.isLost) await Promise.race([code?.ended, sleep(POLL_MS)]);
    for (const running of [suite, code]) running?.stop();
    const endings = await Promise.all([suite.ended, ...(code ? [code.ended] : [])]);
    const limit = endings
      .map(({ outcome }) => outcome)
      .find((outcome) => outcome === "time" || outcome === "memory");
    const stop: EarlyEnd = limit ?? "crash";
    return { state, stop, log: endings.map(({ log }) => log).join("") };
  } finally {
    await journal.close();
  }
}

/** For each file that was begun and is not done: the tests that were running, or none if it was loading. */
function interrupted(state: JournalState, framework: string): [file: string, ids: string[]][] {
  const unfinished = [...state.files].filter((file) => !state.done.has(file));
  const latest = [...state.running.values()].filter((ids) => ids.length > 0).reverse();
  const idsIn = (file: string) => latest.find((ids) => ids.some((id) => fileOfTest(id) === file)) ?? [];
  if (framework !== "mocha") return unfinished.map((file) => [file, idsIn(file)]);
  // Mocha has all its files open at once.
  return unfinished.slice(-1).map((file) => [file, latest[0] ?? []]);
}

export const runJavaScriptSuite: RunSuite = async (run) => {
  const programs = await programsMount(run.sandbox);
  const editable = run.isolated && (await clearEditable(run, run.isolated));
  if (run.framework === "vitest")
    await replaceInTree(run.tree, join(run.directory, VITEST_SETUP_FILE), VITEST_SETUP);

  return withSuiteSandboxes(run, async (sandboxes) => {
    if (editable) await promisify(execFile)("mkfifo", [join(sandboxes.linkDir, CONNECT_FIFO)]);
    const only = run.only && [...run.only];
    const needed = only && new Set(only.map(fileOfTest));
    const files = run.files
      .map((path) => posix.join(REPO_DIR, path))
      .filter((file) => needed?.has(file) ?? true);
    const results = new Map<string, SuiteResult>();
    const stopped = new Map<string, SuiteResult>();
    const skipFiles = new Set<string>();
    let [log, timeoutsInARow, mostEnded] = ["", 0, 0];

    for (let count = 0; files.some((file) => !skipFiles.has(file)); count++) {
      const outcome = await startOnce(
        { run, sandboxes, programs, editable },
        {
          repoDir: REPO_DIR,
          journal: `${RESULTS_DIR}/journal-${randomUUID()}`,
          files: files.filter((file) => !skipFiles.has(file)),
          skip: [...stopped.keys()],
          only,
          skipFiles: [...skipFiles],
          bridge: editable && { linkDir: LINK_DIR, sharedDir: SHARED_DIR },
        },
      );
      const { state, stop } = outcome;
      log = (log + stripVTControlCharacters(outcome.log)).slice(-MAX_LOG_LENGTH);
      const before = stopped.size + skipFiles.size;
      for (const result of finishedResults(state, run))
        if (!results.has(result.id)) results.set(result.id, result);
      for (const [file, ids] of interrupted(state, run.framework)) {
        const fresh = ids.filter((id) => !stopped.has(id));
        const status = file === [...state.files].at(-1) ? stop : "crash";
        for (const id of fresh) stopped.set(id, { id, status, message: ENDED_EARLY[status] });
        if (fresh.length === 0) skipFiles.add(file);
      }
      const isBlamed = stopped.size + skipFiles.size > before;
      for (const file of state.done) skipFiles.add(file);
      if (!isBlamed || count > MAX_RESTARTS) break;

      const endedCount = results.size + state.endedCount;
      timeoutsInARow = stop !== "time" ? 0 : endedCount > mostEnded ? 1 : timeoutsInARow + 1;
      mostEnded = Math.max(mostEnded, endedCount);
      if (timeoutsInARow < MAX_TIMEOUTS_IN_A_ROW) continue;
      for (const id of only ?? [])
        if (!results.has(id))
          results.set(id, { id, status: "time", message: "Too many tests before it ran out of time." });
      break;
    }
    const all = [...new Map([...results, ...stopped]).values()];
    const planned = new Set(files);
    return {
      results: all.filter(({ id }) => planned.has(fileOfTest(id)) && (run.only?.has(id) ?? true)),
      log,
    };
  });
};
