/**
 * Under `port` and `shared`, the tests of one run pool their time, and a suite writes its report last. So one
 * test that hangs, or ends the suite's process, can cost all the others their results. Such a run is repeated
 * under watch, where each test has only its own time:
 *
 * - A server that falls silent is stopped. The harness sees its connection close, and the next starts another.
 * - A pytest or node:test process notes each test as it begins, and is ended if one overstays. The run is then
 *   repeated with that test barred.
 */
import { SECOND_MS } from "../../support/clock.js";
import { noAnswerAfter } from "../batch/batch.js";
import type { NoAnswer } from "../outcome.js";
import type { HarnessContext, Watch } from "./link.js";
import { reportOf } from "./report.js";
import { type HarnessResult, runSeconds } from "./session.js";

export interface Recovered extends HarnessResult {
  /** The outcome of a barred test. */
  barredAs?: NoAnswer;
}

interface TestRun {
  /** How many tests it runs. */
  tests: number;
  run(watch?: Watch): Promise<HarnessResult>;
  /** Whether every test has a result. */
  isWhole(result: HarnessResult): boolean;
}

/** All the repeats of one run may take this many times its own time. */
const REPEAT_ALLOWANCE = 4;
/** An owner's `runner.seconds` leaves room for at least this many hangs under watch. */
const HANGS_IN_A_RUN = 4;

/** For one measurement. Once a run has hung, the later ones are watched from their start. */
export function recovering({ runner, limits }: Pick<HarnessContext, "runner" | "limits">) {
  const seconds = Math.min(limits.test_seconds, (runner.seconds ?? Infinity) / HANGS_IN_A_RUN);
  let hasHung = false;

  return async (testRun: TestRun): Promise<Recovered> => {
    const barred: string[] = [];
    const first = await testRun.run(hasHung ? { seconds, barred } : undefined);
    const timedOut = first.harness?.outcome === "time";
    const canRecover = runner.shared || (runner.port && timedOut);
    if (!first.harness || !canRecover || testRun.isWhole(first)) return first;

    let last = hasHung ? first : await testRun.run({ seconds, barred });
    hasHung ||= timedOut;
    let leftMs = REPEAT_ALLOWANCE * runSeconds({ runner, limits, allowance: testRun.tests }) * SECOND_MS;
    while (leftMs > 0 && last.harness && last.unfinished.some((test) => !barred.includes(test))) {
      barred.push(...last.unfinished);
      leftMs -= Math.max(last.harness.elapsedMs, SECOND_MS);
      last = await testRun.run({ seconds, barred });
    }

    // A result from the first run stands, since a slow test had more time there.
    const later = last.report.entries.filter(({ id, fullId }) => !first.report.find(fullId ?? id));
    const report = await reportOf([...first.report.entries, ...later]);
    return { ...last, report, barredAs: hasHung ? "time" : noAnswerAfter(first.harness) };
  };
}
