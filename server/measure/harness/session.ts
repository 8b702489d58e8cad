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
import { PACKAGES_DIR } from "../install.js";
import { type TestInput } from "../types.js";
import { type Aided, addAids, RESULTS_DIR, SESSION_DIR, unfinishedTests } from "./aids/aids.js";
import { callLink, takingArguments } from "./calls.js";
import { appMount, type HarnessContext, startContextOf } from "./link.js";
import { type Report, readReport } from "./report.js";
import { REPORT_MB } from "./report-files.js";
import { portLink } from "./served.js";
import { Starts } from "./starts.js";

export const HARNESS_DIR = "/harness";
const RESULTS_FILE = "results";
const CALL_FILE = "call.mjs";

/** Time in calls is not the harness's, up to this many tests' worth, so that an endless dialogue ends. */
const MAX_EXCUSED_TESTS = 1000;

export interface Session extends HarnessContext {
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
  report: Report;
  /** In a watched run: the tests that were under way when their process ended. */
  unfinished: string[];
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
      const aided = await addAids(given, session);
      await folder.share();
      const own = [
        { source: given, target: SESSION_DIR },
        { source: results, target: RESULTS_DIR, writable: true },
        ...aided.mounts,
      ];
      return runBothSides(session, { ...aided, mounts: own }, inputMounts);
    });
    const report = await readReport(results, RESULTS_FILE, result.harness?.exitCode !== 0);
    return { ...result, report, unfinished: session.watch ? await unfinishedTests(results) : [] };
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
  if (runner.shared)
    await writeFile(
      path,
      `#!/bin/sh\ncd ${APP_DIR} && PYTHONUSERBASE=${PACKAGES_DIR} exec ${inPlace} "$@"\n`,
    );
  else await copyFile(join(import.meta.dirname, "call.js"), path);
  await chmod(path, 0o755);
}

async function runBothSides(
  session: Session,
  own: Aided,
  inputs: Mount[],
): Promise<Omit<HarnessResult, "report" | "unfinished">> {
  const { sandbox, relay, runner, limits, allowance } = session;
  let running: Running | undefined;
  let excusableMs = runner.port
    ? 0
    : Math.max(allowance, MAX_EXCUSED_TESTS) * limits.test_seconds * SECOND_MS;
  const starts = new Starts(session.signal, ({ elapsedMs }) => {
    running?.extend(Math.min(elapsedMs, excusableMs));
    excusableMs = Math.max(0, excusableMs - elapsedMs);
  });
  starts.reached = runner.shared;

  const { signal } = starts;
  const starting = startContextOf(session, starts, { tests: allowance, inputs });
  const link = runner.port ? portLink(runner.port, starting) : callLink(starting);
  const mounts = [...own.mounts, ...inputs, ...(runner.shared ? [appMount(session)] : [])];
  const runHarness = (bridged: Command): Promise<Ending> => {
    running = sandbox.start({ ...bridged, signal });
    running.stdin.end();
    return running.ended;
  };

  try {
    signal.throwIfAborted();
    if (link.start && !(await link.start())) return { starts };
    const routes = runner.shared ? [] : [link.route];
    return {
      starts,
      harness: await relay.withRoutes(harnessCommand(session, { ...own, mounts }), routes, runHarness),
    };
  } finally {
    await starts.close();
  }
}

/** The time for one run. */
export const runSeconds = ({
  runner,
  limits,
  allowance,
}: Pick<Session, "runner" | "limits" | "allowance">): number =>
  runner.seconds ?? graderLimits(limits).startup_seconds + limits.test_seconds * (allowance + 1);

function harnessCommand(session: Session, { argv, env, mounts }: Aided): Command {
  const { runner, limits, harnessDir, allowance } = session;
  // With the deliverable inside, the deliverable's limits hold. Otherwise the harness may need more.
  const own = runner.shared ? limits : graderLimits(limits);
  return {
    command: argv,
    cwd: HARNESS_DIR,
    mounts: [{ source: harnessDir, target: HARNESS_DIR }, ...mounts],
    env: {
      ...env,
      HOLDOUT_TESTS: `${SESSION_DIR}/tests.jsonl`,
      HOLDOUT_RESULTS: `${RESULTS_DIR}/${RESULTS_FILE}`,
      ...(runner.port
        ? { HOLDOUT_PORT: String(runner.port) }
        : { HOLDOUT_CALL: `${SESSION_DIR}/${CALL_FILE}` }),
      ...(runner.shared && { HOLDOUT_DELIVERABLE: APP_DIR }),
    },
    limits: { ...sandboxLimits(own, runSeconds(session)), diskMb: REPORT_MB },
    access: { as: runner.shared ? "deliverable" : "grader", tests: allowance },
    logStdout: true,
  };
}
