import { quote } from "shell-quote";
import { restore } from "../../../server/setup/restore.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";
import { describeVerification } from "./verify.js";

export const define: Define = (command) =>
  command
    .argument("<file>", "a file made by `holdout backup`")
    .argument("<dir>", "a new or empty folder")
    .option(...JSON_FLAG)
    .action(async (file: string, dir: string, options: JsonOption) => {
      report(
        options,
        await restore(file, dir),
        (result) =>
          `Restored and verified ${describeVerification(result)}.\nNext: holdout serve ${quote([dir])}`,
      );
    });
