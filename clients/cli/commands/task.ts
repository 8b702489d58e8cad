import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";

export const define: Define = (command) =>
  withClientFlags(command).action(async (flags: ClientFlags) => {
    const client = await connect(flags);
    const task = await client.task();
    // `holdout task > task.md` gives the file byte for byte.
    if (flags.json || process.stdout.isTTY) report(flags, task, ({ text }) => text.trimEnd());
    else process.stdout.write(task.text);
  });
