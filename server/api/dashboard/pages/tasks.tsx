/** A collection's first page: the standings across its tasks, and a grid of each worker's result in each. */
import type { VNode } from "preact";
import { overallStandings } from "../../../contest/overall.js";
import type { OverallStanding } from "../../../contest/schemas.js";
import { resultCell } from "../../../contest/table.js";
import { pageList } from "../../../support/paging.js";
import { plural } from "../../../support/text.js";
import type { ValidatorParts } from "../../context.js";
import { TASK_STATES } from "../../progress.js";
import type { Page } from "../document.js";
import {
  Choice,
  Filters,
  isFound,
  type ListRequest,
  NextPage,
  type SortKeys,
  sorted,
  sortingHeader,
} from "../lists.js";
import { Badge, Card, figure, Passed, Prose, pathTo, Table } from "../parts.js";
import { type GridEntry, type TaskRow, taskRows } from "../task-rows.js";
import { WorkerName } from "./standings.js";

const TASKS_SHOWN = 100;
const WORKER_COLUMNS = 10;
const QUESTIONS_SHOWN = 5;

/** The page has one `sort`, so no heading here may also be the grid's. */
const STANDINGS_KEYS: SortKeys<OverallStanding> = {
  "#": ({ rank }) => rank,
  Worker: ({ worker }) => worker,
  Solved: ({ tasks_solved }) => tasks_solved,
  "Tasks tested": ({ tasks_tested }) => tasks_tested,
};

const pathIn = (task: string, ...parts: string[]): string =>
  `tasks/${encodeURIComponent(task)}/${pathTo(...parts)}`;

const entryOf = ({ results }: TaskRow, name: string): GridEntry | undefined =>
  results.find(({ worker }) => worker === name);

function GridCell({ task, worker }: { task: TaskRow; worker: string }): VNode {
  const entry = entryOf(task, worker);
  if (!entry) return <span class="soft">–</span>;
  const result = resultCell(entry);
  return (
    <>
      <a
        class={`badge ${entry.solved ? "good" : "warn"}`}
        href={pathIn(task.name, "submissions", entry.submission_id)}
      >
        {typeof result === "number" ? figure(result) : result}
      </a>{" "}
      <small class="soft left">{entry.budget.attempts_remaining && entry.budget.remaining} left</small>
    </>
  );
}

export async function tasksPage(validator: ValidatorParts, request: ListRequest): Promise<Page> {
  const { rows: tasks, isCurrent } = await taskRows(validator);
  const unread = tasks.filter(({ state }) => state === "loading").length;
  const standings = await overallStandings(tasks);
  const ranked = standings.map(({ worker }) => worker);
  const workers = request.worker ? [request.worker] : ranked.slice(0, WORKER_COLUMNS);
  // With the sign, no worker's name can be taken for another column's.
  const byWorker = <Value,>(of: (worker: string) => Value): Record<string, Value> =>
    Object.fromEntries(workers.map((worker) => [`@${worker}`, of(worker)]));

  const keys: SortKeys<TaskRow> = {
    Task: ({ name }) => name,
    ...byWorker((worker) => (task: TaskRow) => {
      const entry = entryOf(task, worker);
      return entry && (entry.score ?? (entry.base && entry.base.passed / (entry.base.total || 1)));
    }),
    State: ({ state }) => state,
    Tested: ({ tested }) => tested,
    "In review": ({ in_review }) => in_review,
  };
  const found = tasks.filter(
    ({ name, summary, state }) => isFound(request, name, summary) && state === (request.status || state),
  );
  const { items, next_cursor } = pageList(sorted(found, keys, request), {
    cursor: request.cursor,
    limit: TASKS_SHOWN,
  });

  const questions = tasks.flatMap(({ name, waiting }) => waiting.map((id) => ({ name, id })));

  const body = (
    <>
      {questions.slice(0, QUESTIONS_SHOWN).map(({ name, id }) => (
        <p class="notice warn">
          The review of <a href={pathIn(name, "submissions", id)}>{`${id} in ${name}`}</a> waits for you.
        </p>
      ))}
      <Card
        id="standings"
        title="Standings"
        aside={<span class="soft">by tasks solved{!isCurrent && ", updating…"}</span>}
      >
        {unread > 0 && <p class="notice busy">These leave out {plural(unread, "task")}, still being read.</p>}
        <Table
          empty="No results yet."
          header={sortingHeader(pathTo(), request, Object.keys(STANDINGS_KEYS))}
          rows={sorted(standings, STANDINGS_KEYS, request).map(
            ({ rank, worker, tasks_solved, tasks_tested }) => ({
              "#": rank,
              Worker: <WorkerName name={worker} href={`${pathTo()}?worker=${encodeURIComponent(worker)}`} />,
              Solved: (
                <Passed
                  counts={{ passed: tasks_solved, failed: tasks.length - tasks_solved, total: tasks.length }}
                />
              ),
              "Tasks tested": tasks_tested,
            }),
          )}
        />
      </Card>
      <Card id="tasks" title="Tasks" aside={<span class="soft">{`${found.length} of ${tasks.length}`}</span>}>
        <Filters path={pathTo()} request={request} label="Name or summary">
          <Choice name="worker" of={ranked} value={request.worker} />
          <Choice name="status" of={TASK_STATES} value={request.status} />
        </Filters>
        <Table
          empty="No task matches."
          header={sortingHeader(pathTo(), request, Object.keys(keys))}
          rows={items.map((task) => ({
            Task: <a href={pathIn(task.name)}>{task.name}</a>,
            ...byWorker((worker) => <GridCell task={task} worker={worker} />),
            State: <Badge state={task.state} />,
            Tested: task.tested,
            "In review": task.in_review,
            Summary: <Prose text={task.summary} />,
          }))}
        />
        <NextPage path={pathTo()} request={request} cursor={next_cursor} />
      </Card>
    </>
  );
  return { title: "Tasks", live: true, body };
}
