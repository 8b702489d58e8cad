import { examine, type Finding } from "../../../server/setup/doctor.js";
import { EXIT } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";

export const define: Define = (command) =>
  command
    .argument("[dir]", "the project's or the collection's folder", ".")
    .option(...JSON_FLAG)
    .action(async (dir: string, options: JsonOption) => {
      const checks = await examine(dir, process.env);
      const ok = checks.every(({ status }) => status !== "fault");
      report(options, { ok, checks }, () => checks.map(describe).join("\n"));
      if (!ok) process.exitCode = EXIT.no;
    });

const describe = ({ name, status, message, fix }: Finding): string =>
  `${status.padEnd(8)}${name.padEnd(10)}${message}${fix ? `\nFix: ${fix}` : ""}`.replaceAll(
    "\n",
    `\n${" ".repeat(18)}`,
  );
