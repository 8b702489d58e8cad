import type { Standings } from "../../../../server/contest/schemas.js";
import { resultCell } from "../../../../server/contest/table.js";
import { plural } from "../../../../server/support/text.js";
import { aligned } from "../../output.js";
import { standingsLines } from "../../submitting/standings.js";

export function describeStandings({ standings, tasks, closed_at, measuring }: Standings): string {
  // Tasks go down the page, since there may be hundreds.
  const byTask = tasks?.map(({ name, results, error }) => {
    const cells = new Map(results.map((row) => [row.worker, resultCell(row)]));
    return [name, ...standings.map(({ worker }) => (error ? "broken" : cells.get(worker)))];
  });
  return [
    standingsLines(standings),
    byTask &&
      standings.length > 0 &&
      aligned([["TASK", ...standings.map(({ worker }) => worker)], ...byTask]),
    ...standings.map(
      (row) => "reason" in row && row.reason && `${row.submission_id} was not measured: ${row.reason}`,
    ),
    closed_at && `Closed at ${closed_at}.`,
    measuring > 0 &&
      `These are public figures: \`holdout serve\` or \`holdout admin close --wait\` has yet to measure ${plural(measuring, "final submission")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
