import { isRefusal } from "../../../server/support/refusal.js";
import type { Client, TaskList } from "../../sdk/index.js";
import { type JsonOption, report, table } from "../output.js";

/** Every task that the worker may use. */
export async function allTasks(client: Client): Promise<TaskList["tasks"]> {
  const tasks: TaskList["tasks"] = [];
  for (let cursor: number | null = 0; cursor !== null; ) {
    const page = await client.tasks({ cursor, limit: 1000 });
    tasks.push(...page.tasks);
    cursor = page.next_cursor;
  }
  return tasks;
}

/** For a call that a collection refused because it named no task: prints the list of tasks in its place. */
export async function listTasksInstead(
  error: unknown,
  client: Client,
  flags: JsonOption,
): Promise<undefined> {
  if (!isRefusal(error, "bad_input")) throw error;
  report(flags, { tasks: await allTasks(client), next_cursor: null }, describeTasks);
  return undefined;
}

function describeTasks({ tasks }: TaskList): string {
  const rows = tasks.map(({ name, state, remaining, summary, waits_for }) => ({
    task: name,
    state,
    remaining,
    summary: waits_for ? `Waits for ${waits_for}.` : summary,
  }));
  return `${table(rows)}\n\nRead one with: holdout task --task NAME`;
}
