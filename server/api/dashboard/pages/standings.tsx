/** Who is ahead in one task, and who can still submit. */
import type { VNode } from "preact";
import type { Standing } from "../../../contest/schemas.js";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import { pageList } from "../../../support/paging.js";
import { plural } from "../../../support/text.js";
import { betterScore } from "../../../task/settings/score.js";
import type { Budget } from "../../../workers/budgets.js";
import type { App, ValidatorParts } from "../../context.js";
import { Chart, MAX_SERIES } from "../figures/chart.js";
import { resultCells, showsPasses } from "../figures/result.js";
import { SubmissionLink, withQuery } from "../links.js";
import {
  Filters,
  isFound,
  type ListRequest,
  NextPage,
  type SortKeys,
  sorted,
  sortingHeader,
} from "../lists.js";
import { Badge, Bar, Card, figure, PAGE_ROWS, Passed, pathTo, shareOf, Table } from "../parts.js";

const RESULTS_CHARTED = 30;
/** With fewer workers than this, a filter is only in the way. */
const FILTER_FROM = 8;

type Entrant = Partial<Standing> & { worker: string; budget: Budget; isActive: boolean };

export const workerNames = ({ workers }: Pick<ValidatorParts, "workers">): string[] =>
  workers.list({ limit: Number.MAX_SAFE_INTEGER - 1 }).items.map(({ name }) => name);

/** A long name is cut by the style, so that the figures beside it stay on the screen. */
export const WorkerName = ({ name, href }: { name: string; href?: string }): VNode => (
  <a class="clipped" href={href} title={name}>
    {name}
  </a>
);

export const submissionsOf = (worker: string): string => withQuery(pathTo("submissions"), { worker });

/** Best first, and then those who have no valid result. One who was revoked before it submitted is left out. */
function entrantsOf(app: App, standings: Standing[]): Entrant[] {
  const { workers, budgets, taskName } = app;
  const ranked = new Set(standings.map(({ worker }) => worker));
  const others = workerNames(app).filter(
    (name) => !ranked.has(name) && (workers.tasksOf(name)?.includes(taskName) ?? true),
  );
  return [...standings, ...others.map((worker) => ({ worker }))]
    .map((row) => ({
      ...row,
      budget: budgets.of(row.worker),
      isActive: workers.isActive(row.worker),
    }))
    .filter(({ isActive, budget }) => isActive || budget.counted > 0);
}

/** Budget is of no use without a token, or once the attempts are spent. */
const leftFor = ({ budget, isActive }: Entrant): number =>
  isActive && budget.attempts_remaining > 0 ? budget.remaining : 0;

function Left({ entrant, isClosed }: { entrant: Entrant; isClosed: boolean }): VNode {
  const { max_submissions, refills_daily, attempts_remaining } = entrant.budget;
  if (!entrant.isActive) return <Badge state="revoked" />;
  if (isClosed) return <Badge state="closed" />;
  if (attempts_remaining === 0) return <Badge state="no attempts" tone="warn" />;
  return (
    <>
      <Bar to={leftFor(entrant) / (max_submissions || 1)} tone="busy" />
      {`${leftFor(entrant)} of ${max_submissions}${refills_daily ? " a day" : ""}`}
    </>
  );
}

const SORT_KEYS: SortKeys<Entrant> = {
  "#": ({ rank }) => rank,
  Worker: ({ worker }) => worker,
  "Private score": ({ private_score }) => private_score,
  "Private tests": (row) => shareOf(row.private),
  Score: ({ score }) => score,
  Resolved: ({ solved }) => Number(solved ?? -1),
  "Base layer": ({ base }) => shareOf(base),
  "Budget left": leftFor,
  Used: ({ budget }) => budget.counted,
  Pending: ({ budget }) => budget.in_flight,
};

export function standingsCards(app: App, request: ListRequest): { table: VNode; chart: VNode } {
  app.contest.settle();
  const { standings, isFinal, unmeasured } = app.standings();
  const terms = app.project.sheet.benchmark;
  const isClosed = app.contest.closedAt() !== null;
  const entrants = entrantsOf(app, standings);
  const found = entrants.filter(({ worker }) => isFound(request, worker));
  const { items, next_cursor } = pageList(sorted(found, SORT_KEYS, request), {
    cursor: request.cursor,
    limit: PAGE_ROWS,
  });

  const rows = items.map((row) => ({
    "#": row.rank,
    Worker: <WorkerName name={row.worker} href={submissionsOf(row.worker)} />,
    ...(isFinal && terms.score && { "Private score": figure(row.private_score) }),
    ...(isFinal && showsPasses(terms) && { "Private tests": <Passed counts={row.private} /> }),
    ...resultCells(terms, { ...row, resolved: row.solved }),
    "Budget left": <Left entrant={row} isClosed={isClosed} />,
    Used: row.budget.counted,
    Pending: row.budget.in_flight,
    Submission: row.submission_id ? (
      <SubmissionLink id={row.submission_id} />
    ) : (
      <span class="soft">no result</span>
    ),
  }));
  const basis = isFinal
    ? "final, by the private tests"
    : `by each worker's best or chosen ${terms.score ? "score" : "result on the base layer"}`;
  const table = (
    <Card id="standings" title="Standings" aside={<span class="soft">{basis}</span>}>
      {unmeasured.length > 0 && (
        <p class="notice busy">{plural(unmeasured.length, "final submission")} still to be measured.</p>
      )}
      {(entrants.length >= FILTER_FROM || request.search) && (
        <Filters path={pathTo()} request={request} label="Worker" />
      )}
      <Table rows={rows} header={sortingHeader(pathTo(), request, Object.keys(SORT_KEYS))} />
      <NextPage path={pathTo()} request={request} cursor={next_cursor} />
    </Card>
  );
  const charted = items.flatMap(({ rank, worker }) => (rank ? worker : []));
  return { table, chart: <Comparison app={app} workers={charted} /> };
}

/** Later layers differ from one review to the next, so only the base layer or the score compares workers. */
function Comparison({ app, workers }: { app: App; workers: string[] }): VNode {
  const terms = app.project.sheet.benchmark;
  const pointsOf = ({ submission_id: label, worker, score, base, voided }: SubmissionRecord) => {
    const value = terms.score ? score : 100 * (shareOf(base) ?? Number.NaN);
    if (voided || value == null || !Number.isFinite(value)) return [];
    const detail = `${terms.score ? figure(score) : `${base?.passed} of ${base?.total}`}, by ${worker}`;
    return [{ label, value, detail, href: pathTo("submissions", label) }];
  };
  const series = workers.slice(0, MAX_SERIES).map((name) => {
    const { items } = app.submissions.list({ worker: name, status: "tested", limit: RESULTS_CHARTED });
    return { name, points: items.reverse().flatMap(pointsOf) };
  });
  const labels = series
    .flatMap(({ points }) => points.map(({ label }) => label))
    .sort((a, b) => a.length - b.length || a.localeCompare(b));
  const title = terms.score ? `Score, where ${betterScore(terms)} is better` : "Base layer passed";
  const scope = workers.length > MAX_SERIES ? `, for the first ${MAX_SERIES} workers above` : "";
  return (
    <Card id="comparison" title={title} aside={<span class="soft">by submission{scope}</span>}>
      <Chart title={title} labels={labels} series={series} unit={terms.score ? "" : "%"} />
    </Card>
  );
}
