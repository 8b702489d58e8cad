import { stringify } from "yaml";
import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";

export const define: Define = (command) =>
  withClientFlags(command).action(async (flags: ClientFlags) => {
    const client = await connect(flags);
    report(flags, await client.requirements(), (requirements) =>
      Object.entries(requirements).map(section).join("\n\n"),
    );
  });

const section = ([name, content]: [string, unknown]): string =>
  `## ${name}\n\n${(typeof content === "string" ? content : stringify(content, { lineWidth: 100 })).trimEnd()}`;
