/** The tests of an existing suite, as its harness reports them when it is run on the reference. */
import type { Test } from "../../benchmark-store/test.js";
import { createCores } from "../measure/cores.js";
import { MeasuringFault } from "../measure/fault.js";
import { createHarness } from "../measure/harness/harness.js";
import type { Entry } from "../measure/harness/report.js";
import { install } from "../measure/install.js";
import { projectSandbox } from "../relay/project-sandbox.js";
import { Refusal } from "../support/refusal.js";
import type { Layout } from "../task/layout.js";
import type { Runner } from "../task/settings/runner.js";
import { completeLimits, type SheetFile } from "../task/sheet.js";

/** The harness and the reference must be frozen already. A test that the reference skips is left out. */
export async function* suiteTests(
  layout: Layout,
  sheet: SheetFile,
  runner: Runner,
  env: NodeJS.ProcessEnv,
): AsyncGenerator<Test[]> {
  const entries = await reportOnReference(layout, sheet, runner, env);
  const skipped = new Set(entries.filter(({ status }) => status === "skipped").map(({ id }) => id));
  const tests = new Map(entries.filter(({ id }) => !skipped.has(id)).map((entry) => [entry.id, entry]));
  if (tests.size === 0) throw new Refusal("invalid", "The reference skips every test.", HINT);
  yield [...tests.values()].map(({ id, topic }) => ({ id, topic, input: "null" }));
}

const HINT = "Correct the harness or the reference, then run `holdout init` again.";

async function reportOnReference(
  { dir, harnessDir, referenceZip }: Layout,
  sheet: SheetFile,
  runner: Runner,
  env: NodeJS.ProcessEnv,
): Promise<Entry[]> {
  const limits = completeLimits(sheet.limits);
  const sandbox = projectSandbox({ dir, sheet, hiddenPaths: [dir] }, env);
  try {
    const installed = await install({ zip: referenceZip, sha256: "" }, { sandbox, limits });
    if (!installed.ok)
      throw new Refusal(
        "invalid",
        `The reference cannot be used: ${installed.reason}\n${installed.log}`,
        HINT,
      );
    const cores = createCores(() => 1);
    return await createHarness({ sandbox, cores, runner, dir: harnessDir, limits }).listTests(installed);
  } catch (error) {
    throw error instanceof MeasuringFault
      ? new Refusal("invalid", `${error.message}\n${error.log}`, HINT)
      : error;
  } finally {
    await sandbox.close();
  }
}
