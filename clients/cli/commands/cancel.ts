import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";
import { describeSubmission } from "../submitting/describe.js";

export const define: Define = (command) =>
  withClientFlags(command)
    .argument("<id>", "one of your submissions; once it has seen a hidden input, this uses an attempt")
    .action(async (id: string, flags: ClientFlags) => {
      report(flags, await (await connect(flags)).cancel(id), describeSubmission);
    });
