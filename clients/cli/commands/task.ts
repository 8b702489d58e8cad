import { isRefusal } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";
import { allTasks, describeTasks } from "../submitting/tasks.js";

export const define: Define = (command) =>
  withClientFlags(command).action(async (flags: ClientFlags) => {
    const client = await connect(flags);
    const task = await client.task().catch((error: unknown) => {
      if (isRefusal(error, "bad_input") && error.details.collection) return undefined;
      throw error;
    });
    if (!task) return report(flags, { tasks: await allTasks(client), next_cursor: null }, describeTasks);
    // `holdout task > task.md` gives the file byte for byte.
    if (flags.json || process.stdout.isTTY) report(flags, task, ({ text }) => text.trimEnd());
    else process.stdout.write(task.text);
  });
