/** Finds, with no model, the tests that every strong submission fails with the same answer. */
import { testName } from "../../../benchmark-store/snapshot.js";
import type { NewDispute } from "../../benchmark/disputes.js";
import type { StoredResult, Tally } from "../../measure/results/schemas.js";
import type { SubmissionRecord } from "../../submissions/schemas.js";
import type { Review } from "../review.js";
import { expectedAnswer } from "./answers.js";

/** A strong submission passes this share of the base tests. */
const STRONG_SHARE = 0.8;
const MAX_SUBMISSIONS = 100;
const MAX_FAILURES = 200;
/** More than this is a feature that nobody has built yet, and would only bury the owner. */
const MAX_OPEN = 20;

const isStrong = (base?: Pick<Tally, "passed" | "total"> | null): boolean =>
  !!base && base.passed >= STRONG_SHARE * base.total;

/**
 * It takes two workers, or three different deliverables of one worker. A derived test needs two workers:
 * it stops counting once disputed, so one worker could get rid of it by failing it three times.
 */
function areEnough(witnesses: SubmissionRecord[], isDerived: boolean): boolean {
  const count = (field: "worker" | "deliverable_sha256"): number =>
    new Set(witnesses.map((witness) => witness[field])).size;
  return count("worker") >= 2 || (!isDerived && count("deliverable_sha256") >= 3);
}

export async function sharedFailures(review: Review): Promise<NewDispute[]> {
  const { benchmark, results, submissions, submission } = review;
  const { disputes } = benchmark;
  const key = submission.submission_id;
  const others = submissions
    .list({ status: "tested", limit: MAX_SUBMISSIONS })
    .items.filter(({ base }) => isStrong(base));
  const room = MAX_OPEN - disputes.open().filter(({ raised_by }) => raised_by === "measurement").length;
  if (room <= 0 || !areEnough([submission, ...others], false)) return [];
  const snapshot = await benchmark.snapshot();
  if (!isStrong((await results.summary(key, snapshot.layers)).base)) return [];

  const failures = await results.list(key, snapshot.layers, { failing: true, limit: MAX_FAILURES });
  let suspects = failures.items
    .filter((result) => result.outcome === "wrong" && result.output?.trim() && !disputes.statusOfTest(result))
    .map((result) => ({ result, witnesses: [submission] }));
  const answerOf = ({ outcome, output }: StoredResult) => outcome === "wrong" && output?.trim();
  for (const other of others) {
    const theirs = await results.find(
      other.submission_id,
      suspects.map(({ result }) => result),
    );
    suspects = suspects.filter(({ result, witnesses }, at) => {
      const same = theirs[at];
      if (same) witnesses.push(other);
      return !same || answerOf(same) === answerOf(result);
    });
  }

  const tests = await snapshot.find(suspects.map(({ result }) => testName(result)));
  const found = suspects.flatMap(({ result, witnesses }): NewDispute[] => {
    const test = tests.get(testName(result));
    if (!test || !areEnough(witnesses, Boolean(test.derived_from?.length))) return [];
    const ids = witnesses
      .map(({ submission_id }) => submission_id)
      .toReversed()
      .join(", ");
    const reason = `Every strong submission fails it with the same answer: ${ids}.`;
    const answers = [...expectedAnswer(review, test), { by: "submissions", answer: result.output ?? "" }];
    return [{ test, raised_by: "measurement", reason, answers }];
  });
  return found.slice(0, room);
}
