import type { Verification } from "../../../server/benchmark/types.js";
import { setUpTasks, type TaskVerifications, verifyEach } from "../../../server/setup/collection/verify.js";
import { verifyAlone } from "../../../server/setup/verify.js";
import { tryLock } from "../../../server/support/database.js";
import { EXIT, isRefusal } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import { collectionAround, isCollection, readCollection } from "../../../server/task/collection.js";
import { EDITED_ORIGINALS_FIX, editedOriginals } from "../../../server/task/originals.js";
import { openProject } from "../../../server/task/project.js";
import type { Define } from "../commands.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../output.js";

export const define: Define = (command) =>
  command
    .argument("[dir]", "the project's or the collection's folder", ".")
    .option(...JSON_FLAG)
    .action(async (dir: string, options: JsonOption) => {
      try {
        const result = isCollection(dir) ? await verifyCollection(dir) : await verify(dir);
        report(
          options,
          { ok: !hasFailed(result), ...result },
          () => `Verified ${describeVerification(result)}.${describeFailed(result)}`,
        );
        if (hasFailed(result)) process.exitCode = EXIT.no;
      } catch (error) {
        if (!isRefusal(error, "benchmark_changed", "terms_changed")) throw error;
        report(options, { ok: false, ...error.toJSON() }, ({ message, hint }) => `${message}\nTry: ${hint}`);
        process.exitCode = EXIT.no;
      }
    });

type Verified = Verification | TaskVerifications;

export function describeVerification(result: Verified): string {
  if ("commit" in result)
    return `the terms and ${plural(result.tests, "active test")} in ${plural(result.layers, "layer")}, at commit ${result.commit}`;
  const tests = result.tasks.reduce((sum, task) => sum + task.tests, 0);
  return `the terms and ${plural(tests, "active test")} of ${plural(result.tasks.length, "task")}`;
}

export const hasFailed = (result: Verified): boolean => "failed" in result && result.failed.length > 0;

export const describeFailed = (result: Verified): string =>
  "failed" in result ? result.failed.map(({ name, reason }) => `\nFailed: ${name}: ${reason}`).join("") : "";

const verifyCollection = (dir: string): Promise<TaskVerifications> =>
  verifyEach(setUpTasks(readCollection(dir)), (task) => verify(task.dir));

async function verify(dir: string): Promise<Verification> {
  const project = openProject(dir);
  project.close();
  const lock = tryLock((collectionAround(dir) ?? project).lockFile);
  const verification = lock
    ? await verifyAlone(dir).finally(() => lock.release())
    : await (await import("../owner.js")).withOwner(dir, (owner) => owner.call("verify", {}));
  project.requireSameTerms();
  const edited = await editedOriginals(project);
  if (edited) progress(`Warning: ${edited} ${EDITED_ORIGINALS_FIX}`);
  return verification;
}
