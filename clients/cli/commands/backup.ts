import { backUp } from "../../../server/setup/backup.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";
import { describeVerification } from "./verify.js";

export const define: Define = (command) =>
  command
    .argument("<dir>", "the project's folder; it may be serving")
    .argument("<file>", "the .tar.gz to write, which holds the hidden tests and the owner's token")
    .option(...JSON_FLAG)
    .action(async (dir: string, file: string, options: JsonOption) => {
      report(
        options,
        await backUp(dir, file),
        (result) => `Wrote ${file}, with ${describeVerification(result)}.`,
      );
    });
