/**
 * One task's standings, from its database alone. A worker's row is its best public result, unless it chose
 * another. Once a contest with private tests has closed, the row is its final submission, and rows are
 * ranked by the private figures. None of those is shown until all are there.
 */
import { hasOpenReviews } from "../submissions/records.js";
import type { Counts, Published } from "../submissions/schemas.js";
import { compareScores } from "../support/compare.js";
import type { Db } from "../support/database.js";
import { betterScore, hasOnlyScore } from "../task/settings/score.js";
import { revisionOf, type Terms } from "../task/terms.js";
import type { Workers } from "../workers/workers.js";
import type { Contest } from "./closing.js";
import { finalSubmissions } from "./entries.js";
import type { FinalResult, Standing } from "./schemas.js";

export interface TaskStandings {
  standings: Standing[];
  /** The final submissions that lack a private result. */
  unmeasured: string[];
  /** Whether the rows are ranked by the private tests. */
  isFinal: boolean;
}

export interface Competitors {
  isClosed: boolean;
  /** False for a worker who is revoked. */
  competes: (worker: string) => boolean;
}

type Result = Pick<Published, "tests" | "base" | "score" | "resolved" | "revision">;
type Candidate = Result & { worker: string; submission_id: string; chosen: number | null };

const share = (counts?: Counts | null): number => (counts ? counts.passed / (counts.total || 1) : -1);

/** Sorts best first, and numbers the rows. Rows that compare as equal share a rank. */
export function ranked<Row>(rows: Row[], compare: (a: Row, b: Row) => number): (Row & { rank: number })[] {
  let rank = 0;
  return rows.toSorted(compare).map((row, at, sorted) => {
    if (at === 0 || compare(sorted[at - 1] as Row, row) !== 0) rank = at + 1;
    return { rank, ...row };
  });
}

/** Every valid result that stands, oldest first. */
const candidatesIn = (db: Db): Candidate[] =>
  db
    .prepare<[], Omit<Candidate, keyof Result> & { result: string }>(
      `SELECT worker, id AS submission_id, chosen, json_remove(result, '$.feedback', '$.topics') AS result
       FROM submissions WHERE status = 'tested' AND void_reason IS NULL ORDER BY seq`,
    )
    .all()
    .map(({ result, ...row }) => ({ ...(JSON.parse(result) as Result), ...row }));

function finalResults(db: Db, revision: number): Map<string, FinalResult> {
  const rows = db
    .prepare<[number], [string, string]>("SELECT submission, result FROM final_results WHERE revision = ?")
    .raw()
    .all(revision);
  return new Map(rows.map(([id, result]) => [id, JSON.parse(result) as FinalResult]));
}

export function taskStandings(db: Db, terms: Terms, competitors: Competitors): TaskStandings {
  const benchmark = { ...terms.sheet.benchmark, score: terms.sheet.benchmark.score ?? null };
  const compare = (a: Pick<Result, "base" | "score">, b: typeof a): number =>
    benchmark.score ? compareScores(betterScore(benchmark), a.score, b.score) : share(b.base) - share(a.base);
  const finals = competitors.isClosed && terms.private_tests ? finalSubmissions(db) : undefined;

  const entries = new Map<string, Candidate>();
  for (const next of candidatesIn(db).filter(({ worker }) => competitors.competes(worker))) {
    const best = entries.get(next.worker);
    const isBetter = finals
      ? finals.get(next.worker) === next.submission_id
      : !best ||
        ((best.chosen ?? 0) - (next.chosen ?? 0) ||
          compare(next, best) ||
          share(best.tests) - share(next.tests)) < 0;
    if (isBetter) entries.set(next.worker, next);
  }

  const measured = finals ? finalResults(db, revisionOf(terms)) : undefined;
  const unmeasured = [...entries.values()]
    .map(({ submission_id }) => submission_id)
    .filter((id) => measured && !measured.has(id));
  // What was uploaded before the close is still reviewed, and may become its worker's last valid submission.
  const isFinal =
    measured !== undefined && unmeasured.length === 0 && !(entries.size > 0 && hasOpenReviews(db));
  const rows = [...entries.values()].map(({ worker, submission_id, revision = 1, ...result }) => {
    const final = isFinal ? measured.get(submission_id) : undefined;
    const passesAll = result.resolved ?? (share(result.tests) === 1 && !hasOnlyScore(benchmark));
    const solved = passesAll && (!final || share(final.private) === 1);
    return { worker, submission_id, revision, base: result.base, score: result.score, solved, ...final };
  });
  const figuresOf = (row: (typeof rows)[number]) =>
    isFinal ? { base: row.private ?? null, score: row.private_score } : row;
  return { standings: ranked(rows, (a, b) => compare(figuresOf(a), figuresOf(b))), unmeasured, isFinal };
}

export const competitorsOf = (workers: Pick<Workers, "isActive">, contest: Contest): Competitors => ({
  isClosed: contest.closedAt() !== null,
  competes: workers.isActive,
});
