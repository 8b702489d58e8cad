import type { Verification } from "../../../server/benchmark/types.js";
import { verifyAlone } from "../../../server/setup/verify.js";
import { tryLock } from "../../../server/support/database.js";
import { EXIT, isRefusal } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import { EDITED_ORIGINALS_FIX, editedOriginals } from "../../../server/task/originals.js";
import { openProject } from "../../../server/task/project.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../output.js";

export const define: Define = (command) =>
  command
    .argument("[dir]", "the project's folder", ".")
    .option(...JSON_FLAG)
    .action(async (dir: string, options: JsonOption) => {
      try {
        report(
          options,
          { ok: true, ...(await verify(dir)) },
          (result) => `Verified ${describeVerification(result)}.`,
        );
      } catch (error) {
        if (!isRefusal(error, "benchmark_changed", "terms_changed")) throw error;
        report(options, { ok: false, ...error.toJSON() }, ({ message, hint }) => `${message}\nTry: ${hint}`);
        process.exitCode = EXIT.no;
      }
    });

export const describeVerification = ({ commit, layers, tests }: Verification): string =>
  `the terms and ${plural(tests, "active test")} in ${plural(layers, "layer")}, at commit ${commit}`;

async function verify(dir: string): Promise<Verification> {
  const project = openProject(dir);
  project.close();
  const lock = tryLock(project.lockFile);
  const verification = lock
    ? await verifyAlone(dir).finally(() => lock.release())
    : await (await import("../owner.js")).withOwner(dir, (owner) => owner.call("verify", {}));
  project.requireSameTerms();
  const edited = await editedOriginals(project);
  if (edited) progress(`Warning: ${edited} ${EDITED_ORIGINALS_FIX}`);
  return verification;
}
