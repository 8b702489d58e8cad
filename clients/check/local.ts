/** A dry run on the worker's own machine. It is the validator's own code, given the public terms. */
import { writeFile } from "node:fs/promises";
import { decodeTests } from "../../benchmark-store/lines.js";
import { checkChange } from "../../server/deliverable/changes.js";
import { checkZip } from "../../server/deliverable/zip.js";
import { createMeasurer } from "../../server/measure/measurer.js";
import { projectSandbox } from "../../server/relay/project-sandbox.js";
import { type DryRun, dryRun } from "../../server/review/dry-run.js";
import { openWorkbench } from "../../server/review/workbench.js";
import { receiveImage, type Sandbox } from "../../server/sandbox/index.js";
import { sha256OfFile } from "../../server/support/digest.js";
import { isRefusal, Refusal } from "../../server/support/refusal.js";
import { layoutOf } from "../../server/task/layout.js";
import { repositoryOf } from "../../server/task/settings/repository.js";
import { Sheet } from "../../server/task/sheet.js";
import type { LocalCheckTerms } from "../sdk/api.js";
import type { StartAsset } from "../worker/assets.js";
import { withoutSandbox } from "./no-sandbox.js";
import { prepareSuite } from "./repository.js";

export interface LocalCheckOptions {
  terms: LocalCheckTerms;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Asked for in a repository task. */
  start: () => Promise<StartAsset>;
  /** Downloads the task's image, where the owner shares it. */
  image: () => Promise<AsyncIterable<Uint8Array>>;
  onProgress?: (message: string) => void;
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
    const { runner, repository } = sheet.benchmark;
    if (!(onNoSandbox && isRefusal(error, "sandbox_unavailable")) || runner?.port) throw error;
    if (repository) {
      const hint = `Run \`${repository.command?.join(" ")}\` in your checkout, or leave out --local.`;
      throw new Refusal("sandbox_unavailable", `${error.message} A repository's check needs one.`, hint);
    }
    onNoSandbox(error.message);
    return withoutSandbox(env);
  }
}

export async function checkLocally(zip: string, options: LocalCheckOptions): Promise<DryRun> {
  const { terms, signal } = options;
  const sheet = Sheet.parse(terms.sheet);
  const suiteTerms = repositoryOf(sheet.benchmark);
  try {
    await (suiteTerms ? checkChange : checkZip)(zip, sheet.limits);
  } catch (error) {
    if (!isRefusal(error, "invalid", "too_large")) throw error;
    const reason = `${error.message} ${error.hint}`;
    return { report: { full: reason, sealed: reason } };
  }

  if (sheet.runtime.image_digest) {
    await receiveImage(sheet.runtime.image_digest, options.env, async (path) => {
      options.onProgress?.("Downloading the task's image, once");
      await writeFile(path, await options.image());
    });
  }
  const sandbox = await openSandbox(sheet, options);
  const state = await sandbox.scratch();
  try {
    const folders = layoutOf(state.path, state.path);
    if (suiteTerms && terms.suite_plan) {
      const suite = { terms: suiteTerms, plan: terms.suite_plan };
      folders.repository = await prepareSuite(suite, sheet, state.path, {
        ...options,
        start: await options.start(),
      });
    }
    const project = { sheet, ...folders, reference: null, examples: decodeTests(terms.examples, "examples") };
    const measurer = createMeasurer({ sandbox, project });
    const services = { project, sandbox, measurer, lacksGrader: !terms.graded };
    const workbench = openWorkbench(services, { zip, sha256: await sha256OfFile(zip) });
    return await dryRun(services, workbench, { writesAdapters: () => false, signal }).finally(async () => {
      await workbench.clear();
      await measurer.close();
    });
  } finally {
    await state.remove();
    await sandbox.close();
  }
}
