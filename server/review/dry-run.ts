/**
 * Installs a deliverable and tries the public examples: on the validator, on a public runner, or on the
 * worker's own machine. It is not a loop, so that no project's script can lead it to a hidden test or a model.
 */
import { checkZip } from "../deliverable/zip.js";
import type { InstallFailure } from "../measure/types.js";
import type { Checked } from "../submissions/schemas.js";
import { NO_COUNTS } from "../submissions/schemas.js";
import { kindOf } from "../task/kind.js";
import {
  describeExamples,
  describeSuite,
  type ExampleParts,
  FULL,
  quote,
  tryExamples,
  tryWithoutExamples,
} from "./feedback/examples.js";
import { type PublicReport, prefixed, reportInstall, reportTrial } from "./feedback/public-report.js";
import { describeChanges } from "./feedback/repository.js";
import type { Workbench } from "./workbench.js";

const NEEDS_ADAPTER =
  "A real submission would have an adapter written from the prose of USAGE.md. A dry run calls no model, so nothing was run.";

export interface DryRun {
  report: PublicReport;
  /** Absent if it did not install. */
  checked?: Omit<Checked, "feedback">;
}

/** Why a deliverable did not install as documented, and whether all that it lacks is a `run` line. */
export async function explainInstall(
  { project }: ExampleParts,
  workbench: Workbench,
  failure: InstallFailure,
  signal: AbortSignal,
): Promise<{ needsAdapter: boolean; report: PublicReport }> {
  if (kindOf(project.sheet.benchmark).takesChange)
    return { needsAdapter: false, report: await reportInstall(workbench, failure) };
  const { install, run } = await checkZip(workbench.deliverable.zip, project.sheet.limits);
  const alone = install && !run ? await workbench.install({ install, run: "false" }, signal) : undefined;
  const report = await reportInstall(workbench, alone?.ok === false ? alone : failure);
  return { needsAdapter: !run && alone?.ok !== false, report };
}

export async function dryRun(
  parts: ExampleParts,
  workbench: Workbench,
  { writesAdapters, signal }: { writesAdapters: () => boolean; signal: AbortSignal },
): Promise<DryRun> {
  const install = await workbench.install(undefined, signal);
  if (!install.ok) {
    const { needsAdapter, report } = await explainInstall(parts, workbench, install, signal);
    if (!needsAdapter || !writesAdapters()) return { report };

    return { report: prefixed(NEEDS_ADAPTER, report), checked: { examples: NO_COUNTS, runs: false } };
  }

  const examples = await tryExamples(parts, install, signal);
  const trial =
    examples.examples.length > 0
      ? {
          ...examples,
          text: install.changes ? describeSuite(examples, FULL) : describeExamples(examples, FULL),
        }
      : await tryWithoutExamples(parts, install, signal);
  const printed = [...quote("The install printed", install.log || undefined, FULL), trial.text].join("\n\n");
  const report = await reportTrial(workbench, install, trial, printed);
  // With no example, a failure on the empty input is forgiven, unless its cause is known to be another.
  const runs = trial.answers && !(trial.examples.length === 0 && report.fault === "windows_line_ends");
  return {
    report: prefixed(
      install.changes
        ? `The change applies. ${describeChanges(install.changes)}`.trim()
        : "The deliverable installs.",
      report,
    ),
    checked: { examples: trial.counts, runs },
  };
}
