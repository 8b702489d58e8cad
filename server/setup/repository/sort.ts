/**
 * Sorts a repository's tests by running them on the start and on the fix, beside the code and apart from
 * it. A test is isolated if it does the same both ways. One that does not runs beside the code if the
 * start has it already, and is otherwise left out, unless the owner allows `shared`.
 */
import type { Test } from "../../../benchmark-store/test.js";
import { answersOf } from "../../measure/repository/answers.js";
import {
  isGuarded,
  runOnTree,
  type SuiteSetting,
  type TreeReport,
  type TreeRun,
} from "../../measure/repository/run.js";
import { asTest, fileOf, type RunMode, recordingsOf } from "../../measure/repository/tests.js";
import type { SuiteResult } from "../../measure/suites/types.js";
import { SECOND_MS } from "../../support/clock.js";
import { canIsolate, MUST_FIX, MUST_KEEP } from "../../task/settings/repository.js";
import { unseenTests } from "./unseen.js";

/** The fix is run again until either is reached, to find tests that pass by chance. */
const REPEATS = { times: 4, ms: 5 * SECOND_MS };

export interface LeftOutTest {
  test: string;
  why: "fails_on_fix" | "flaky" | "not_isolated";
  /** Whether it would have had to turn green. */
  mustFix: boolean;
  message?: string;
}

export interface SortedTests {
  tests: Test[];
  /** The start's own tests that a right deliverable passes. */
  examples: Test[];
  leftOut: LeftOutTest[];
  /** The isolated tests that ask one of the code's own objects whether it is right. */
  comparingObjects: number;
  /** What the suite printed on the fix, or on the start if there is none. */
  log: string;
}

export interface BuiltTrees {
  start: string;
  /** Absent where the tests were written first. */
  fix?: string;
}

interface Run extends TreeReport {
  byId: Map<string, SuiteResult>;
  passes: (id: string) => boolean;
}

export async function sortTests(
  setting: SuiteSetting,
  trees: BuiltTrees,
  onProgress: (message: string) => void,
): Promise<SortedTests> {
  const { terms } = setting;
  const best = trees.fix ?? trees.start;
  async function run(request: TreeRun): Promise<Run> {
    const report = await runOnTree(setting, request);
    const byId = new Map(report.results.map((result) => [result.id, result]));
    return { ...report, byId, passes: (id) => byId.get(id)?.status === "passed" };
  }
  /** A decoy may break a suite whose framework is not known. Such a suite goes without. */
  async function runWithDecoys(mode: RunMode): Promise<Run> {
    const guarded = await run({ tree: best, mode, decoys: true });
    if (terms.framework !== "junit") return guarded;
    const plain = await run({ tree: best, mode });
    const isSame =
      plain.results.length === guarded.results.length &&
      plain.results.every(({ id }) => plain.passes(id) === guarded.passes(id));
    return isSame ? guarded : plain;
  }
  /** On the fix, or the start if there is none, and then on the start. */
  async function runBoth(mode: RunMode, only?: Set<string>): Promise<[Run, Run]> {
    const onBest = mode === "isolated" ? await run({ tree: best, mode, only }) : await runWithDecoys(mode);
    const recordings = recordingsOf(onBest.results);
    return [onBest, trees.fix ? await run({ tree: trees.start, mode, only, recordings }) : onBest];
  }

  onProgress(`Running the tests on the ${trees.fix ? "fix and on the " : ""}start`);
  const [direct, directStart] = await runBoth("shared");
  const passing = direct.results.map(({ id }) => id).filter(direct.passes);
  if (trees.fix && passing.every(directStart.passes)) {
    // Nothing turns green, so there is no task, and most of the work can be saved.
    const tests = passing.map((test) => asTest({ test, runs: "shared" }, MUST_KEEP));
    return { tests, examples: [], leftOut: failingIn(direct.results), comparingObjects: 0, log: direct.log };
  }
  const [own, ownStart] = await runBoth("public");
  const isNew = (id: string): boolean =>
    !trees.fix &&
    (terms.framework === "ctest" || setting.hidden.paths.includes(fileOf(id))) &&
    (own.passes(id) || !own.byId.has(id));
  const wanted = direct.results.filter(
    ({ id, status }) => status === "passed" || (status !== "skipped" && isNew(id)),
  );
  const leftOut = failingIn(direct.results.filter((result) => !wanted.includes(result)));

  const isolates = canIsolate(terms.framework) && wanted.length > 0;
  if (isolates) onProgress("Running them again, apart from the code");
  const [across, acrossStart] = isolates
    ? await runBoth("isolated", new Set(wanted.map(({ id }) => id)))
    : [];
  const behavesAsDirect = (id: string, onBest?: Run, onStart?: Run): boolean =>
    onBest?.byId.has(id) === true &&
    onBest.passes(id) === direct.passes(id) &&
    onStart?.passes(id) === directStart.passes(id);

  // A hidden test that does not compile on the start keeps its neighbours from running, sound though they are.
  const unbuilt = new Set(
    (canIsolate(terms.framework) ? [] : ownStart.results)
      .map(({ id }) => id)
      .filter((id) => ownStart.passes(id) && (directStart.byId.get(id)?.status ?? "skipped") === "skipped"),
  );
  const isKept = (id: string): boolean => directStart.passes(id) || unbuilt.has(id);
  // Where the fix changes what the old tests call, and adds no test, those are what must turn green.
  if (trees.fix && wanted.every(({ id }) => isKept(id))) unbuilt.clear();

  const tests: Test[] = [];
  for (const { id } of wanted) {
    const topic = isKept(id) ? MUST_KEEP : MUST_FIX;
    const beside = (runs: RunMode, report: Run): Test =>
      asTest({ test: id, runs, guarded: isGuarded(report, id) || undefined }, topic);
    // With no fix, what the start returns says nothing of what a right deliverable would.
    const recording = trees.fix || topic === MUST_KEEP ? across?.byId.get(id)?.recording : undefined;
    if (behavesAsDirect(id, across, acrossStart))
      tests.push(asTest({ test: id, runs: "isolated" }, topic, recording));
    else if (!terms.shared && behavesAsDirect(id, own, ownStart)) tests.push(beside("public", own));
    else if (terms.shared) tests.push(beside("shared", direct));
    else
      leftOut.push({
        test: id,
        why: "not_isolated",
        mustFix: topic === MUST_FIX,
        message: across?.byId.get(id)?.message ?? across?.log.slice(-1000),
      });
  }

  const steady = await withoutFlaky(setting, trees, tests, leftOut);
  if (!trees.fix) steady.push(...unseenTests(setting, { direct, own, unbuilt }));
  const flaky = new Set(leftOut.filter(({ why }) => why === "flaky").map(({ test }) => test));
  return {
    tests: steady,
    examples: own.results
      .filter(({ id }) => own.passes(id) && ownStart.passes(id) && !flaky.has(id))
      .map(({ id }) => asTest({ test: id, runs: "public" })),
    leftOut,
    comparingObjects: steady.filter(({ id, expected }) => expected && across?.byId.get(id)?.comparesObjects)
      .length,
    log: direct.log,
  };
}

const failingIn = (results: readonly SuiteResult[]): LeftOutTest[] =>
  results
    .filter(({ status }) => status !== "passed" && status !== "skipped")
    .map(({ id, message }) => ({ test: id, why: "fails_on_fix", mustFix: false, message }));

/** Runs them just as a review will. Each must do what it did before, every time. */
async function withoutFlaky(
  setting: SuiteSetting,
  trees: BuiltTrees,
  all: Test[],
  leftOut: LeftOutTest[],
): Promise<Test[]> {
  let tests = all;
  const deadline = performance.now() + REPEATS.ms;
  for (
    let times = 0;
    tests.length > 0 && (times === 0 || (times < REPEATS.times && performance.now() < deadline));
    times++
  ) {
    const answers = await answersOf(setting, trees.fix ?? trees.start, tests);
    tests = tests.filter(({ id, topic }, at) => {
      const isSteady =
        (answers[at]?.metrics?.correct === 1) === (trees.fix !== undefined || topic === MUST_KEEP);
      if (!isSteady)
        leftOut.push({ test: id, why: "flaky", mustFix: topic === MUST_FIX, message: answers[at]?.stderr });
      return isSteady;
    });
  }
  return tests;
}
