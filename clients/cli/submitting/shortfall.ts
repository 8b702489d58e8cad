import { compareScores } from "../../../server/support/compare.js";
import { EXIT } from "../../../server/support/refusal.js";
import type { Submission } from "../../sdk/index.js";
import { progress } from "../output.js";
import { passedOf } from "./describe.js";

/** Why a final submission's answer is no, or undefined if it is yes. `minPass` is a share of the owner's tests. */
export function shortfall(
  { status, base, owner_tests, resolved }: Submission,
  minPass?: number,
): string | undefined {
  if (status !== "tested" || !base) return `The submission is ${status}, not tested.`;
  if (minPass === undefined) return resolved === false ? "The task is not resolved." : undefined;
  const counts = owner_tests ?? base;
  if (counts.passed / (counts.total || 1) >= minPass) return undefined;
  return `${passedOf(counts)} ${owner_tests ? "of the owner's" : "base"} tests passed, which is under --min-pass ${minPass}.`;
}

/** Why a tested submission's score is not good enough. Where lower is better, `minScore` is the highest allowed. */
export function scoreShortfall({ score, score_better }: Submission, minScore?: number): string | undefined {
  if (minScore === undefined) return undefined;
  if (!score_better) return "This task has no score, so --min-score cannot be met. Use --min-pass.";
  if (typeof score !== "number") return "There is no score, so --min-score is not met.";
  if (compareScores(score_better, score, minScore) <= 0) return undefined;
  return `The score is ${score}, which is worse than --min-score ${minScore} (${score_better} is better).`;
}

export function dryRunShortfall({ status, examples, runs }: Submission): string | undefined {
  if (status !== "checked") return `The dry run is ${status}.`;
  if (!runs) return "The deliverable did not run.";
  return examples?.failed ? `Only ${passedOf(examples)} public examples passed.` : undefined;
}

/** Makes the exit code say no, and says why. */
export function answerNo(why: string | undefined): void {
  if (why === undefined) return;
  progress(why);
  process.exitCode = EXIT.no;
}
