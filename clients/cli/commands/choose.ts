import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";

export const define: Define = (command) =>
  withClientFlags(command)
    .argument("<id>", "one of your submissions")
    .action(async (id: string, flags: ClientFlags) => {
      const { submission_id, status } = await (await connect(flags)).reserve({
        submission_id: id,
        final: true,
      });
      const condition = status === "tested" ? "" : ", if it turns out valid";
      report(flags, { submission_id, status }, () => `${id} is your final submission${condition}.`);
    });
