/** A dry run is not a loop, so that no project's script can lead it to a hidden test or a model. */
import type { ReviewResult } from "../submissions/schemas.js";
import { describeExamples, FULL, quote, tryExamples, tryWithoutExamples } from "./feedback/examples.js";
import type { Services } from "./services.js";
import { diagnose } from "./steps/install.js";
import type { Workbench } from "./workbench.js";

const NEEDS_ADAPTER =
  "A real submission would have an adapter written from the prose of USAGE.md. A dry run calls no model, so nothing was run.";

export async function dryRun(
  services: Services,
  workbench: Workbench,
  { writesAdapters, signal }: { writesAdapters: () => boolean; signal: AbortSignal },
): Promise<ReviewResult> {
  const install = await workbench.install(undefined, signal);
  if (!install.ok) {
    const { needs_adapter, report } = await diagnose(services, workbench, install, signal);
    if (!needs_adapter || !writesAdapters()) return { status: "invalid", reason: report };
    const examples = { total: 0, passed: 0, failed: 0 };
    return { status: "checked", feedback: `${NEEDS_ADAPTER}\n\n${report}`, examples, runs: false };
  }

  const trial = await tryExamples(services, install, signal);
  const { report, runs } =
    trial.counts.total > 0
      ? { report: describeExamples(trial, FULL), runs: trial.answers }
      : await tryWithoutExamples(services, install, signal);
  const feedback = [
    "The deliverable installs.",
    ...quote("The install printed", install.log || undefined, FULL),
    report,
  ].join("\n\n");
  return { status: "checked", feedback, examples: trial.counts, runs };
}
