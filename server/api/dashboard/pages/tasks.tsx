import type { ValidatorParts } from "../../context.js";
import { overviewOfTasks } from "../../operations/tasks.js";
import type { Page } from "../document.js";
import { Badge, Card, More, pathTo, Table } from "../parts.js";

const TASKS_SHOWN = 100;

export async function tasksPage(validator: ValidatorParts, { cursor }: { cursor?: number }): Promise<Page> {
  const { tasks, next_cursor } = await overviewOfTasks(validator, { cursor, limit: TASKS_SHOWN });
  const body = (
    <Card title="Tasks" aside={validator.catalog.list().length}>
      <Table
        rows={tasks.map(({ name, state, tested, in_review, summary }) => ({
          Task: <a href={`tasks/${encodeURIComponent(name)}/${pathTo()}`}>{name}</a>,
          State: <Badge state={state} />,
          Tested: tested,
          "In review": in_review,
          Summary: summary,
        }))}
      />
      <More path={pathTo()} cursor={next_cursor} />
    </Card>
  );
  return { title: "Tasks", body };
}
