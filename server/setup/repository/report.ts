/** What `init` tells the owner of a repository's sorted tests, and when it refuses them. */
import { suiteTestOf } from "../../measure/repository/tests.js";
import { Refusal } from "../../support/refusal.js";
import { plural, truncate } from "../../support/text.js";
import type { Layout } from "../../task/layout.js";
import { canIsolate, MUST_FIX, type RepositoryTerms } from "../../task/settings/repository.js";
import type { LeftOutTest, SortedTests } from "./sort.js";

export interface RepositorySummary {
  must_fix: number;
  must_keep: number;
  isolated: number;
  /** Those that run beside the code: the start's own, or hidden ones under `shared`. */
  shared: number;
  /** The isolated ones that ask one of the code's own objects whether it is right. */
  comparing_objects: number;
  left_out: { test: string; why: LeftOutTest["why"] }[];
}

interface Context {
  terms: RepositoryTerms;
  layout: Layout;
  onWarning: (message: string) => void;
}

const MAX_NAMED = 5;
const LOG_CHARACTERS = 6000;

export const hasMustFix = ({ tests }: SortedTests): boolean => tests.some(({ topic }) => topic === MUST_FIX);

const named = (tests: LeftOutTest[]): string =>
  tests
    .slice(0, MAX_NAMED)
    .map(({ test }) => test)
    .join(", ") + (tests.length > MAX_NAMED ? ", …" : "");

const withReasons = (tests: LeftOutTest[]): string =>
  tests
    .slice(0, MAX_NAMED)
    .map(({ test, message = "" }) => `\n\n${test}\n${truncate(message.trim(), 1000)}`.trimEnd())
    .join("");

const ADD_SHARED =
  "Add --shared to run them beside the code, where a deliverable could read them or forge their results.";

export function requireSharedIfCompiled({ framework, shared }: RepositoryTerms): void {
  if (shared || canIsolate(framework)) return;
  const why = `Tests under ${framework} are built with the code, so they cannot run apart from it.`;
  throw new Refusal("invalid", why, ADD_SHARED);
}

export function requireSoundTests(
  sorted: SortedTests,
  { terms, layout }: Context,
  setupFailure?: string,
): void {
  const { tests, leftOut, log } = sorted;
  const mustTurnGreen = tests.filter(({ topic }) => topic === MUST_FIX);
  if (mustTurnGreen.some((test) => terms.shared || suiteTestOf(test).runs === "isolated")) return;

  const beside = leftOut.filter(({ why, mustFix }) => why === "not_isolated" && mustFix);
  if (beside.length > 0 || mustTurnGreen.length > 0) {
    const why = `No test that must turn green behaves the same when it runs apart from the code.${withReasons(beside)}`;
    throw new Refusal("invalid", why, ADD_SHARED);
  }

  const failing = leftOut.filter(({ why }) => why !== "not_isolated");
  const on = terms.fix ? "the fix" : "the start";
  const problem =
    tests.length === 0
      ? `No test passes on ${on}.`
      : terms.fix
        ? `No test fails on the start and passes on the fix: ${plural(tests.length, "test")} pass on both, and ${failing.length} fail on the fix.`
        : "No hidden test fails on the start, so there is nothing to fix.";
  throw new Refusal(
    "invalid",
    [
      problem + withReasons(failing),
      setupFailure && `The setup had failed. ${setupFailure}`,
      log && `The suite printed:\n${log.slice(-LOG_CHARACTERS)}`,
    ]
      .filter(Boolean)
      .join("\n\n"),
    `${terms.framework === "cargo" ? "Only tests under tests/ count, since a deliverable could rewrite those in src/. " : ""}If the suite did not run as it should, correct setup, command or test_files in ${layout.sheetFile}, then run \`holdout init\` there. Otherwise choose a change that comes with a test.`,
  );
}

export function summarize(
  { tests, leftOut, comparingObjects }: SortedTests,
  { terms, onWarning }: Context,
): RepositorySummary {
  const modes = tests.map((test) => suiteTestOf(test).runs);
  const count = (mode: string): number => modes.filter((each) => each === mode).length;
  const reasons: Record<LeftOutTest["why"], string> = {
    fails_on_fix: `for failing on the ${terms.fix ? "fix" : "start"}`,
    flaky: "for differing between repeats",
    not_isolated: "for being hidden and unable to run apart from the code, which --shared allows",
  };
  for (const [why, reason] of Object.entries(reasons)) {
    const some = leftOut.filter((test) => test.why === why);
    if (some.length > 0) onWarning(`Left out ${plural(some.length, "test")} ${reason}: ${named(some)}.`);
  }
  if (!terms.fix)
    onWarning(
      "There is no fix, so nothing has shown that the hidden tests can be passed, and an object that lies to a test may go unnoticed. Once you have a solution, commit it and use --fix.",
    );
  if (count("shared") > 0)
    onWarning(
      `A deliverable runs beside ${plural(count("shared"), "hidden test")}, and could read them or forge their results.`,
    );

  const must_fix = tests.filter(({ topic }) => topic === MUST_FIX).length;
  return {
    must_fix,
    must_keep: tests.length - must_fix,
    isolated: count("isolated"),
    shared: tests.length - count("isolated"),
    comparing_objects: comparingObjects,
    left_out: leftOut.map(({ test, why }) => ({ test, why })),
  };
}
