/**
 * Runs a pytest or unittest suite. `holdout_bridge/` is the Python that runs in the sandboxes.
 *
 * One start runs tests until it ends. If a test hangs or crashes, it gets that as its result, and both sandboxes
 * are started again for the tests that remain.
 */
import { lstat, rm, writeFile } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Ending, Running } from "../../../sandbox/types.js";
import { DAY_MS, SECOND_MS } from "../../../support/clock.js";
import { packagePath } from "../../../support/package.js";
import { isWithin } from "../../../support/paths.js";
import {
  LINK_DIR,
  oncePerSandbox,
  SHARED_DIR,
  type SuiteSandboxes,
  withSuiteSandboxes,
} from "../sandboxes.js";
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
import { followProgress, type SuiteProgress } from "./progress.js";

const PROGRAM_DIR = "/run/holdout/python";
const SOCKET = "python.sock";
const STAND_IN = '__import__("holdout_bridge.suite.modules", fromlist=["_"]).stand_in(globals())\n';

/** How long one sandbox gets to end by itself once the other has, so that we learn why. */
const GRACE_MS = 1000;

const programsMount = oncePerSandbox(async (sandbox) => ({
  source: (await sandbox.scratch(packagePath("server/measure/suites/python"))).path,
  target: PROGRAM_DIR,
}));

const failure = (id: string, status: EarlyEnd): SuiteResult => ({ id, status, message: ENDED_EARLY[status] });

export const runPythonSuite: RunSuite = async (run) => {
  if (run.isolated) await replaceWithStandIns(run.tree, run.isolated.editable);
  return withSuiteSandboxes(run, async (sandboxes) => {
    const results = new Map<string, SuiteResult>();
    let files = run.files;
    let log = "";
    while (files.length > 0) {
      const start = await startOnce(run, sandboxes, files, [...results.keys()]);
      log = [log, start.log, ...start.errors].join("\n").slice(-MAX_LOG_LENGTH);
      for (const result of start.results) results.set(result.id, result);

      if (!start.collected) {
        if (!start.file || !files.includes(start.file)) break;
        log += `\n${start.file} did not load (${start.cause}).`;
        files = files.filter((file) => file !== start.file);
        continue;
      }
      // Where it ended between two tests, the next one takes the blame, so that each start gets further.
      const [next, ...rest] = start.collected.filter((id) => !results.has(id));
      if (next === undefined) break;
      results.set(start.test ?? next, failure(start.test ?? next, start.cause));
      const remaining = [next, ...rest].filter((id) => !results.has(id));
      if (keepsTimingOut([...results.values()])) {
        for (const id of remaining) results.set(id, failure(id, "time"));
        break;
      }
      files = files.filter((file) => remaining.some((id) => id.startsWith(`${file}::`)));
    }
    return { results: [...results.values()], log: log.trim() };
  });
};

const keepsTimingOut = (results: SuiteResult[]): boolean =>
  results.slice(-MAX_TIMEOUTS_IN_A_ROW).filter(({ status }) => status === "time").length ===
  MAX_TIMEOUTS_IN_A_ROW;

/** Leaves nothing of the start's code in the suite's tree. Files that only the deliverable has get no stand-in. */
async function replaceWithStandIns(tree: string, editable: readonly string[]): Promise<void> {
  await Promise.all(
    editable.map(async (file) => {
      const path = join(tree, file);
      const found = await lstat(path).catch(() => undefined);
      if (!found || found.isDirectory()) return;
      await rm(path);
      if (file.endsWith(".py")) await writeFile(path, STAND_IN);
    }),
  );
}

/** Splits `python3 -X dev -m pytest -q`, or `pytest -q`, around the runner's name. */
function splitCommand({ command, framework }: SuiteRun): { python: string[]; options: string[] } {
  const at = command.findIndex((word) => basename(word) === framework || basename(word) === "py.test");
  const python = command[at - 1] === "-m" ? command.slice(0, at - 1) : ["python3"];
  return { python, options: at < 0 ? [] : command.slice(at + 1) };
}

async function startOnce(
  run: SuiteRun,
  sandboxes: SuiteSandboxes,
  files: readonly string[],
  done: string[],
): Promise<SuiteProgress & { cause: EarlyEnd; log: string }> {
  const { isolated, limits } = run;
  const { python, options } = splitCommand(run);
  const mounts = [await programsMount(run.sandbox)];
  const inRepository = (file: string): string => posix.join(REPO_DIR, file);
  const path = (run.env.PYTHONPATH ?? "").split(":").filter(Boolean);
  const roots = path.filter((folder) => isWithin(REPO_DIR, folder));
  const env = {
    PYTHONPATH: path.filter((folder) => !roots.includes(folder)).join(":"),
    PYTHONHASHSEED: run.env.PYTHONHASHSEED ?? "0",
    TMPDIR: SHARED_DIR,
  };
  const common = { roots, ...(isolated && { socket: posix.join(LINK_DIR, SOCKET) }) };
  const command = (side: string): string[] => [...python, posix.join(PROGRAM_DIR, "main.py"), side];

  await rm(join(sandboxes.linkDir, SOCKET), { force: true });
  const suite = sandboxes.startSuite({
    command: command("suite"),
    env,
    mounts,
    seconds: limits.startup_seconds,
  });
  suite.stdin.end(
    JSON.stringify({
      ...common,
      framework: run.framework,
      options,
      files: files.map(inRepository),
      only: run.only ? [...run.only] : null,
      done,
      editable: isolated?.editable.filter((file) => /\.(py|so)$/.test(file)).map(inRepository),
      recordings: isolated?.recordings ? Object.fromEntries(isolated.recordings) : null,
    }),
  );
  const code =
    isolated &&
    sandboxes.startCode({
      command: command("code"),
      env,
      mounts,
      seconds: DAY_MS / SECOND_MS,
      logStdout: true,
    });
  code?.stdin.end(JSON.stringify(common));
  void code?.ended.then(() => endOf(suite, GRACE_MS)).catch(() => suite.stop());

  const progress = await followProgress(suite, limits);
  const ending = await suite.ended;
  const wasCutShort = ending.outcome === "exited" && ending.exitCode !== 0;
  const endings = code ? [ending, await endOf(code, wasCutShort ? GRACE_MS : 0)] : [ending];
  const cause = (["memory", "time"] as const).find((limit) =>
    endings.some(({ outcome }) => outcome === limit),
  );
  return { ...progress, cause: cause ?? "crash", log: endings.map(({ log }) => log).join("\n") };
}

async function endOf(running: Running, graceMs: number): Promise<Ending> {
  await Promise.race([running.ended, sleep(graceMs, undefined, { ref: false })]);
  running.stop();
  return running.ended;
}
