import type { Gap, Standings } from "../../../server/contest/schemas.js";
import { resultCell } from "../../../server/contest/table.js";
import { type Cell, table } from "../output.js";

type Row = Standings["standings"][number];

function describeGap({ from, difference, low, high, significant }: Gap): string {
  return `${difference} from ${from} (${low} to ${high}): ${significant ? "a real difference" : "may be luck"}`;
}

function figuresOf(row: Row): Record<string, Cell> {
  if ("tasks_solved" in row) return { solved: row.tasks_solved, tested: row.tasks_tested };
  const counted = { ...row, solved: false };
  return {
    submission: row.submission_id,
    public: resultCell({ ...counted, private: undefined }),
    ...(row.private !== undefined && { private: resultCell(counted) }),
  };
}

export function standingsLines(rows: Row[]): string {
  const hasGaps = rows.some(({ gap }) => gap);
  const cellsOf = (row: Row) => ({
    rank: row.rank,
    worker: row.worker,
    ...figuresOf(row),
    ...(hasGaps && { gap: row.gap && describeGap(row.gap) }),
  });
  return table(rows.map(cellsOf), "No worker has a valid result yet.");
}
