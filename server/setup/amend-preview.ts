/** Which results a correction would change: every tested deliverable is measured under it, and nothing is kept. */
import type { Snapshot } from "../benchmark/types.js";
import { faultAsRefusal, isDerailed } from "../measure/fault.js";
import type { Measurer } from "../measure/measurer.js";
import { scoreFields } from "../measure/score/scorer.js";
import type { ReviewParts } from "../review/parts.js";
import type { Remeasure } from "../review/remeasure.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import type { Project } from "../task/project.js";
import type { ChangedResult } from "./amend-schemas.js";

export interface Comparing extends Pick<ReviewParts, "project" | "benchmark" | "results" | "submissions"> {
  remeasure: Remeasure;
  measurerFor(project: Project): Measurer;
}

/** One amendment runs at a time, so one key will do, and the next clears what a crash left. */
const KEY = "amendment";

export async function changedResults(parts: Comparing, draft: Project, snapshot: Snapshot) {
  const { results, submissions, remeasure } = parts;
  const measurer = parts.measurerFor(draft);

  async function testsChanged(id: string): Promise<number> {
    let count = 0;
    for await (const before of results.withTests(id, snapshot.tests())) {
      for await (const after of results.withTests(KEY, [before.map(({ test }) => test)])) {
        const passes = (group: typeof after, at: number): boolean => group[at]?.result?.outcome === "passed";
        count += before.filter(({ result }, at) => result && passes(before, at) !== passes(after, at)).length;
      }
    }
    return count;
  }

  async function compare(submission: SubmissionRecord): Promise<ChangedResult> {
    const { submission_id, worker, base = null, score } = submission;
    results.remove(KEY);
    const reason = await remeasure(submission, { key: KEY, tests: snapshot.tests(), measurer }).catch(
      (error: unknown) => {
        if (isDerailed(error)) return error.message;
        throw faultAsRefusal(error, "Nothing was amended. Correct it first.");
      },
    );
    const amended = {
      base: reason ? null : (await results.summary(KEY, snapshot.layers)).base,
      ...(await scoreFields(
        { terms: draft.sheet.benchmark, results, measurer },
        reason ? null : KEY,
        snapshot,
      )),
    };
    const tests_changed = await testsChanged(submission_id);
    return { submission_id, worker, published: { base, score }, amended, tests_changed, reason };
  }

  const all: ChangedResult[] = [];
  try {
    for await (const submission of submissions.all({ status: "tested" }))
      if (!submission.pruned && !submission.voided) all.unshift(await compare(submission));
  } finally {
    results.remove(KEY);
    await measurer.close();
  }
  const differs = ({ tests_changed, reason, published, amended }: ChangedResult): boolean =>
    tests_changed > 0 || reason !== undefined || published.score !== amended.score;
  return { compared: all.length, changes: all.filter(differs) };
}
