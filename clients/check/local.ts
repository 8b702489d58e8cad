/** A dry run on the worker's own machine. It is the validator's own code, given the public terms. */
import { decodeTests } from "../../benchmark-store/lines.js";
import { checkZip } from "../../server/deliverable/zip.js";
import { createMeasurer } from "../../server/measure/measurer.js";
import { projectSandbox } from "../../server/relay/project-sandbox.js";
import { type DryRun, dryRun } from "../../server/review/dry-run.js";
import { openWorkbench } from "../../server/review/workbench.js";
import type { Sandbox } from "../../server/sandbox/index.js";
import { sha256OfFile } from "../../server/support/digest.js";
import { isRefusal } from "../../server/support/refusal.js";
import { layoutOf } from "../../server/task/layout.js";
import { Sheet } from "../../server/task/sheet.js";
import type { LocalCheckTerms } from "../sdk/api.js";
import { withoutSandbox } from "./no-sandbox.js";

export interface LocalCheckOptions {
  terms: LocalCheckTerms;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Called before the code runs outside a sandbox. Without it, a machine that has none is refused. */
  onNoSandbox?: (why: string) => void;
}

async function openSandbox(sheet: Sheet, { env, onNoSandbox }: LocalCheckOptions): Promise<Sandbox> {
  const sandbox = projectSandbox({ dir: ".", sheet, hiddenPaths: [] }, env);
  try {
    await sandbox.check();
    return sandbox;
  } catch (error) {
    await sandbox.close();
    if (!(onNoSandbox && isRefusal(error, "sandbox_unavailable") && !sheet.benchmark.runner?.port))
      throw error;
    onNoSandbox(error.message);
    return withoutSandbox(env);
  }
}

export async function checkLocally(zip: string, options: LocalCheckOptions): Promise<DryRun> {
  const { terms, signal } = options;
  const sheet = Sheet.parse(terms.sheet);
  try {
    await checkZip(zip, sheet.limits);
  } catch (error) {
    if (!isRefusal(error, "invalid", "too_large")) throw error;
    const reason = `${error.message} ${error.hint}`;
    return { report: { full: reason, sealed: reason } };
  }

  const sandbox = await openSandbox(sheet, options);
  const state = await sandbox.scratch();
  const folders = layoutOf(state.path, state.path);
  const project = { sheet, ...folders, reference: null, examples: decodeTests(terms.examples, "examples") };
  const measurer = createMeasurer({ sandbox, project });
  const services = { project, sandbox, measurer, lacksGrader: !terms.graded };
  const workbench = openWorkbench(services, { zip, sha256: await sha256OfFile(zip) });
  try {
    return await dryRun(services, workbench, { writesAdapters: () => false, signal });
  } finally {
    await workbench.clear();
    await measurer.close();
    await state.remove();
    await sandbox.close();
  }
}
