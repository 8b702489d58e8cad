/**
 * One run of one of the harness's commands.
 *
 *   harness's sandbox                          deliverable's sandboxes
 *   /harness, the tests, the results ── relay ── /app
 *
 * The two sides have no file in common but a test's input files. Under `shared` there is only the left one,
 * with `/app` in it.
 */
import { chmod, copyFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { textValue, type Value } from "../../../benchmark-store/test.js";
import { shellWords } from "../../sandbox/protocol.js";
import type { Command, Ending, Mount, Running } from "../../sandbox/types.js";
import { SECOND_MS } from "../../support/clock.js";
import { APP_DIR, sandboxLimits } from "../batch/batch.js";
import { withInputFiles } from "../batch/input-files.js";
import { filesOf } from "../executor.js";
import { graderLimits } from "../graders/command.js";
import { type TestInput } from "../types.js";
import { callLink, takingArguments } from "./calls.js";
import { appMount, type Setting, startingOf } from "./link.js";
import { type Entry, REPORT_MB, readReport } from "./report.js";
import { portLink } from "./served.js";
import { Starts } from "./starts.js";

export const HARNESS_DIR = "/harness";
const SESSION_DIR = "/run/holdout/session";
const RESULTS_DIR = "/run/holdout/results";
const RESULTS_FILE = "results";
const CALL_FILE = "call.mjs";

/** Time in calls is not the harness's, up to this many tests' worth, so that an endless dialogue ends. */
const MOST_EXCUSED_TESTS = 1000;

export interface Session extends Setting {
  /** The harness's files, after its setup. */
  harnessDir: string;
  argv: readonly string[];
  tests: readonly (TestInput & { id: string })[];
  /** How many tests' worth of time and of calls to a service it has. */
  allowance: number;
  signal?: AbortSignal;
}

export interface HarnessResult {
  /** Absent if the deliverable's server never listened. */
  harness?: Ending;
  starts: Starts;
  report: Entry[];
}

export async function runSession(session: Session): Promise<HarnessResult> {
  const { sandbox, tests } = session;
  const folder = await sandbox.scratch();
  const [given, results] = [join(folder.path, "given"), join(folder.path, "results")];
  try {
    const inputs = { inputs: tests.map((test) => test.input), files: filesOf(tests) };
    const result = await withInputFiles(sandbox, inputs, async (inputs, inputMounts) => {
      await Promise.all([mkdir(given), mkdir(results)]);
      await writeFile(
        join(given, "tests.jsonl"),
        tests.map((test, at) => testLine(test, inputs[at])).join(""),
      );
      await writeCall(join(given, CALL_FILE), session);
      await folder.share();
      const own = [
        { source: given, target: SESSION_DIR },
        { source: results, target: RESULTS_DIR, writable: true },
      ];
      return runBothSides(session, own, inputMounts);
    });
    return { ...result, report: await readReport(results, RESULTS_FILE) };
  } finally {
    await folder.remove();
  }
}

const asJson = (value: Value = "null"): string =>
  typeof value === "string" ? value : textValue(value.toString());

const testLine = ({ id, expected }: Session["tests"][number], input?: Value): string =>
  `{"id":${textValue(id)},"input":${asJson(input)},"expected":${asJson(expected)}}\n`;

async function writeCall(path: string, { runner, deliverable }: Session): Promise<void> {
  const inPlace = shellWords(takingArguments(deliverable.run));
  if (runner.shared) await writeFile(path, `#!/bin/sh\ncd ${APP_DIR} && exec ${inPlace} "$@"\n`);
  else await copyFile(join(import.meta.dirname, "call.js"), path);
  await chmod(path, 0o755);
}

async function runBothSides(
  session: Session,
  own: Mount[],
  inputs: Mount[],
): Promise<Omit<HarnessResult, "report">> {
  const { sandbox, relay, runner, limits, allowance } = session;
  let running: Running | undefined;
  let excusableMs = runner.port
    ? 0
    : Math.max(allowance, MOST_EXCUSED_TESTS) * limits.test_seconds * SECOND_MS;
  const starts = new Starts(session.signal, ({ elapsedMs }) => {
    running?.extend(Math.min(elapsedMs, excusableMs));
    excusableMs = Math.max(0, excusableMs - elapsedMs);
  });
  starts.reached = runner.shared;

  const { signal } = starts;
  const starting = startingOf(session, starts, { tests: allowance, inputs });
  const link = runner.port ? portLink(runner.port, starting) : callLink(starting);
  const mounts = [...own, ...inputs, ...(runner.shared ? [appMount(session)] : [])];
  const runHarness = (bridged: Command): Promise<Ending> => {
    running = sandbox.start({ ...bridged, signal });
    running.stdin.end();
    return running.ended;
  };

  try {
    signal.throwIfAborted();
    if (link.start && !(await link.start())) return { starts };
    const routes = runner.shared ? [] : [link.route];
    return { starts, harness: await relay.withRoutes(harnessCommand(session, mounts), routes, runHarness) };
  } finally {
    await starts.close();
  }
}

function harnessCommand({ runner, limits, harnessDir, argv, allowance }: Session, mounts: Mount[]): Command {
  // With the deliverable inside, the deliverable's limits hold. Otherwise the harness may need more.
  const own = runner.shared ? limits : graderLimits(limits);
  const seconds =
    runner.seconds ?? graderLimits(limits).startup_seconds + limits.test_seconds * (allowance + 1);
  return {
    command: argv,
    cwd: HARNESS_DIR,
    mounts: [{ source: harnessDir, target: HARNESS_DIR }, ...mounts],
    env: {
      HOLDOUT_TESTS: `${SESSION_DIR}/tests.jsonl`,
      HOLDOUT_RESULTS: `${RESULTS_DIR}/${RESULTS_FILE}`,
      ...(runner.port
        ? { HOLDOUT_PORT: String(runner.port) }
        : { HOLDOUT_CALL: `${SESSION_DIR}/${CALL_FILE}` }),
      ...(runner.shared && { HOLDOUT_DELIVERABLE: APP_DIR }),
    },
    limits: { ...sandboxLimits(own, seconds), diskMb: REPORT_MB },
    access: { as: runner.shared ? "deliverable" : "grader", tests: allowance },
    logStdout: true,
  };
}
