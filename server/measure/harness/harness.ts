/**
 * `interface: runner`: the owner's own program calls the deliverable and grades it. The harness is trusted
 * to say which tests passed, but never how many there are: one that it does not report has failed.
 */
import { existsSync } from "node:fs";
import { createRelay } from "../../relay/relay.js";
import type { Ending, Sandbox } from "../../sandbox/types.js";
import { memoize } from "../../support/memoize.js";
import type { HarnessSettings } from "../../task/settings/harness.js";
import type { Limits } from "../../task/sheet.js";
import { writingLimits } from "../batch/batch.js";
import type { Cores } from "../cores.js";
import type { Executor } from "../executor.js";
import { MeasuringFault } from "../fault.js";
import { graderLimits } from "../graders/command.js";
import type { Answer } from "../outcome.js";
import { isExample } from "../types.js";
import { runAlone } from "./alone.js";
import { type Asked, answersIn, failureOfAll, logFor, withUniqueIds } from "./answers.js";
import { type Recovered, recovering } from "./recovery.js";
import type { Entry, Report } from "./report.js";
import { HARNESS_DIR, type HarnessResult, runSession, type Session } from "./session.js";

export interface HarnessOptions {
  sandbox: Sandbox;
  cores: Cores;
  runner: HarnessSettings;
  /** Its frozen files. */
  dir: string;
  limits: Limits;
}

export interface Harness {
  /** Runs its `setup` now, instead of when it is first needed. */
  setUp(): Promise<unknown>;
  /** For one measurement. A suite that always runs whole is given the time for all its `suiteTests`. */
  executorOf(deliverable: Session["deliverable"], suiteTests?: number): Executor;
  /** What it reports when it is handed no tests: a suite's own list of them. */
  listTests(deliverable: Session["deliverable"]): Promise<Entry[]>;
  /** Whether it can run the public examples with no hidden test in the deliverable's reach. */
  canRunInPublic(): Promise<boolean>;
}

/** A server that answers nothing. */
const HANG_UP = `node -e 'net.createServer((caller) => caller.destroy()).listen(process.env.PORT)'`;

export function createHarness({ sandbox, cores, runner, dir, limits }: HarnessOptions): Harness {
  const setting = { sandbox, relay: createRelay(sandbox), runner, limits };

  /** No deliverable takes part, so a failure is the harness's own. */
  async function runUpkeep(
    step: "setup" | "healthcheck",
    source: string,
    signal?: AbortSignal,
  ): Promise<void> {
    const command = runner[step];
    if (!command) return;
    const own = graderLimits(limits);
    const ending = await sandbox.run({
      command,
      cwd: HARNESS_DIR,
      mounts: [{ source, target: HARNESS_DIR, writable: step === "setup" }],
      limits: writingLimits(own, own.install_seconds),
      access: { as: "grader", tests: 1 },
      logStdout: true,
      signal,
    });
    if (ending.exitCode !== 0) throw harnessFault(step, ending);
  }

  const harnessDir = memoize(async () => {
    const folder = await sandbox.scratch(existsSync(dir) ? dir : undefined);
    try {
      await folder.share();
      await runUpkeep("setup", folder.path);
      return folder.path;
    } catch (error) {
      await folder.remove();
      throw error;
    }
  });

  async function run(
    what: Pick<Session, "deliverable" | "argv" | "tests"> & Partial<Session>,
  ): Promise<HarnessResult> {
    const allowance = Math.max(1, what.tests.length, what.allowance ?? 0);
    const session = { ...setting, harnessDir: await harnessDir(), ...what, allowance };
    return cores.inSlot(() => runSession(session), {
      worker: what.deliverable.deliverable?.worker,
      signal: what.signal,
    });
  }

  /** Gives the smoke run if it failed. It may use hidden inputs, so it is no part of a public trial. */
  async function prepare(
    deliverable: Session["deliverable"],
    isPublic: boolean,
    signal: AbortSignal,
  ): Promise<HarnessResult | undefined> {
    await runUpkeep("healthcheck", await harnessDir(), signal);
    if (!runner.smoke || isPublic) return undefined;
    const smoke = await run({ deliverable, argv: runner.smoke, tests: [], signal });
    return smoke.harness?.exitCode === 0 ? undefined : smoke;
  }

  function executorOf(deliverable: Session["deliverable"], suiteTests?: number): Executor {
    let prepared: Promise<HarnessResult | undefined> | undefined;
    /** Kept if the harness reported more than it was handed, as a suite that always runs whole does. */
    let wholeRun: Recovered | undefined;
    let keepsToItsTests = false;
    const isSuite = suiteTests !== undefined;
    const runTests = recovering(setting);
    // A suite's ids came from its own report. A looser match could take another test's pass for a missing one.
    const finderIn = ({ report }: HarnessResult): Report["find"] =>
      isSuite ? report.find : report.findLoosely;

    async function execute(asked: Asked[], signal: AbortSignal): Promise<(Answer | undefined)[]> {
      // A bare input is no test, so the harness has no part in it.
      if (asked.every(({ id }) => id === undefined))
        return Promise.all(asked.map(({ input }) => runAlone({ ...setting, deliverable }, input, signal)));

      const failedSmoke = await (prepared ??= prepare(deliverable, asked.every(isExample), signal));
      if (failedSmoke) {
        const failure = failureOfAll(failedSmoke) ?? "crash";
        return asked.map((test) => ({ failure, stderr: logFor(test, failedSmoke) }));
      }
      const tests = withUniqueIds(asked);
      const known = wholeRun && finderIn(wholeRun);
      if (wholeRun && known && (isSuite || tests.every(({ id }) => known(id))))
        return answersIn(wholeRun, tests, known);

      const result = await runTests({
        tests: Math.max(tests.length, suiteTests ?? 0),
        async run(watch) {
          const once = await run({
            deliverable,
            argv: runner.test,
            tests,
            allowance: suiteTests,
            signal,
            watch,
          });
          requireWorking(once);
          return once;
        },
        isWhole: (once) =>
          once.report.entries.length >= (suiteTests ?? 0) && tests.every(({ id }) => finderIn(once)(id)),
      });
      const [entryOf, { entries }] = [finderIn(result), result.report];
      const wanted = new Set(tests.map(({ id }) => entryOf(id)?.id));
      const hasOthers = isSuite || entries.some(({ id }) => !wanted.has(id));
      keepsToItsTests = entries.length > 0 && !hasOthers;
      if (hasOthers) wholeRun = result;

      // What a hang or a crash left unreported is tried again in smaller runs, so that it fails no other test.
      const canSplit = !hasOthers && tests.length > 1 && result.harness && result.harness.exitCode !== 0;
      const answers = answersIn(result, tests, entryOf);
      return tests.map(({ id }, at) => (canSplit && !entryOf(id) ? undefined : answers[at]));
    }

    return { execute, maxTests: Infinity, slots: () => (keepsToItsTests ? cores.slots() : 1) };
  }

  return {
    setUp: harnessDir,
    executorOf,
    async listTests(deliverable) {
      const unhurried = { ...runner, seconds: runner.seconds ?? limits.install_seconds };
      const result = await run({ deliverable, argv: runner.test, tests: [], runner: unhurried });
      if (result.report.entries.length > 0) return result.report.entries;
      const why = result.harness
        ? "The harness reported no test."
        : `The reference never listened on port ${runner.port}.`;
      throw new MeasuringFault(why, logFor({}, result), false);
    },
    canRunInPublic: memoize(async () => {
      if (runner.shared) return false;
      // Handed no tests, it should have no use for a deliverable, and nothing to report.
      const empty = await sandbox.scratch();
      try {
        await empty.share();
        const standIn = { dir: empty.path, run: runner.port ? HANG_UP : "false" };
        const { starts, report } = await run({ deliverable: standIn, argv: runner.test, tests: [] });
        return report.entries.length === 0 && !starts.reached;
      } finally {
        await empty.remove();
      }
    }),
  };
}

const harnessFault = (step: string, { outcome, exitCode, log }: Ending): MeasuringFault =>
  new MeasuringFault(
    `The harness's ${step} command ${exitCode === null ? `passed its limit (${outcome})` : `failed with exit code ${exitCode}`}.`,
    log,
    false,
  );

/** A harness that breaks before it has turned to the deliverable is at fault by itself. */
function requireWorking({ harness, starts, report }: HarnessResult): void {
  if (harness && harness.exitCode !== 0 && !starts.reached && report.entries.length === 0)
    throw harnessFault("test", harness);
}
