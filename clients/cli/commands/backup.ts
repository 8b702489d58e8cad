import { backUp } from "../../../server/setup/backup.js";
import { backUpCollection } from "../../../server/setup/collection/backup.js";
import { EXIT } from "../../../server/support/refusal.js";
import { isCollection } from "../../../server/task/collection.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";
import { describeFailed, describeVerification, hasFailed } from "./verify.js";

export const define: Define = (command) =>
  command
    .argument("<dir>", "the project's or the collection's folder; it may be serving")
    .argument("<file>", "the .tar.gz to write, which holds the hidden tests and the owner's token")
    .option(...JSON_FLAG)
    .action(async (dir: string, file: string, options: JsonOption) => {
      const result = await (isCollection(dir) ? backUpCollection : backUp)(dir, file);
      report(
        options,
        result,
        () => `Wrote ${file}, with ${describeVerification(result)}.${describeFailed(result)}`,
      );
      if (hasFailed(result)) process.exitCode = EXIT.no;
    });
