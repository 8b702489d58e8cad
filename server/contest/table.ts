/** Standings as rows of cells, for CSV and for the terminal. */
import type { Standing, Standings } from "./schemas.js";

type TableCell = string | number | boolean | null | undefined;

/** One result in one cell. It is not written `3/4`, which a spreadsheet would take for a date. */
export function resultCell({ solved, base, score, ...final }: Standing): string | number {
  const isFinal = final.private !== undefined;
  const [counts, figure] = isFinal ? [final.private, final.private_score] : [base, score];
  if (figure !== undefined) return figure ?? "no score";
  if (solved) return "solved";
  return counts ? `${counts.passed} of ${counts.total}` : "not measured";
}

function cellsOf(row: Standings["standings"][number]): Record<string, TableCell> {
  const { rank, worker, gap } = row;
  const figures =
    "tasks_solved" in row
      ? { tasks_solved: row.tasks_solved, tasks_tested: row.tasks_tested }
      : {
          submission_id: row.submission_id,
          revision: row.revision,
          base_passed: row.base?.passed,
          base_total: row.base?.total,
          score: row.score,
          solved: row.solved,
          private_passed: row.private?.passed,
          private_total: row.private?.total,
          private_score: row.private_score,
        };
  const { from: compared_with, difference, low, high, significant } = gap ?? {};
  return { rank, worker, ...figures, compared_with, difference, low, high, significant };
}

/** A header, then a row for each worker. Across a collection, a column for each task follows. */
export function standingsTable({ standings, tasks = [] }: Standings): TableCell[][] {
  const header = standings[0] ? Object.keys(cellsOf(standings[0])) : ["rank", "worker"];
  const byTask = tasks.map(({ results }) => new Map(results.map((row) => [row.worker, resultCell(row)])));
  return [
    [...header, ...tasks.map(({ name }) => name)],
    ...standings.map((row) => [
      ...Object.values(cellsOf(row)),
      ...byTask.map((cells) => cells.get(row.worker)),
    ]),
  ];
}
