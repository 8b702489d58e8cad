/** From a repository's tests to their answers: one run for each way of running that they need. */
import { valueText } from "../../../benchmark-store/test.js";
import type { Answer } from "../outcome.js";
import type { TestInput } from "../types.js";
import { answerOfAdded } from "./added.js";
import { allEnded, isGuarded, runOnTree, type SuiteSetting, type TreeReport, type TreeRun } from "./run.js";
import {
  answerTo,
  failed,
  fileOf,
  isAdded,
  PASSED,
  type RunMode,
  recordingsOf,
  resultsFor,
  type SuiteTest,
  suiteTestOf,
} from "./tests.js";

const FORGED =
  "The report was forged: a test that must fail was passed or left out. No test that ran beside the code counts.";

/** In the order of `tests`. */
export async function answersOf(
  setting: SuiteSetting,
  tree: string,
  tests: readonly TestInput[],
  signal?: AbortSignal,
): Promise<Answer[]> {
  const frozenTests = tests.filter((test) => !isAdded(test));
  const frozen = (await answersOfFrozen(setting, tree, frozenTests, signal)).values();
  return allEnded(
    tests.map(async (test) =>
      isAdded(test) ? answerOfAdded(setting, tree, test, signal) : (frozen.next().value as Answer),
    ),
  );
}

async function answersOfFrozen(
  setting: SuiteSetting,
  tree: string,
  tests: readonly TestInput[],
  signal?: AbortSignal,
): Promise<Answer[]> {
  const asked = tests.map((test) => ({
    ...suiteTestOf(test),
    recording: test.expected && valueText(test.expected),
  }));
  const answerers = new Map<RunMode, (test: SuiteTest) => Answer>();
  // The modes run in turn, so that code which can read the hidden tests cannot signal them to code in another mode.
  for (const mode of ["public", "isolated", "shared"] as const) {
    const some = asked.filter(({ runs }) => runs === mode);
    if (some.length === 0) continue;
    const run: TreeRun = { tree, mode, signal, files: new Set(some.map(({ test }) => fileOf(test))) };
    if (mode !== "isolated") run.decoys = some.some(({ guarded }) => guarded);
    else {
      run.recordings = recordingsOf(some.map(({ test, recording }) => ({ id: test, recording })));
      if (!some.some(({ unseen }) => unseen)) run.only = new Set(some.map(({ test }) => test));
    }
    answerers.set(mode, answerer(await runOnTree(setting, run), some));
  }
  return asked.map((test) => answerers.get(test.runs)?.(test) ?? failed());
}

function answerer(report: TreeReport, asked: SuiteTest[]): (test: SuiteTest) => Answer {
  const { results, log, forged } = report;
  const byId = new Map(results.map((result) => [result.id, result]));
  const unseen = asked.filter((each) => each.unseen).map(({ test }) => test);
  return (asked) => {
    const { test } = asked;
    const found = asked.unseen ? resultsFor(test, unseen, results) : [byId.get(test) ?? []].flat();
    if (found.length === 0) return { failure: "crash", stderr: log };
    const bad = found.find(({ status }) => status !== "passed");
    if (bad) return answerTo(bad);
    return forged || (asked.guarded && !isGuarded(report, test)) ? failed(FORGED) : PASSED;
  };
}
