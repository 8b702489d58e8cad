/** Installs the deliverable and tries the public examples. No hidden test is in reach yet. */
import { checkZip } from "../../deliverable/zip.js";
import { RunError } from "../../loops/index.js";
import type { InstallFailure } from "../../measure/types.js";
import { timerMs } from "../../support/clock.js";
import { type OutputOf, outOfTurn } from "../facts.js";
import { BRIEF, describeExamples, describeFailure, tryExamples } from "../feedback/examples.js";
import type { Review } from "../review.js";
import type { Services } from "../services.js";
import type { Workbench } from "../workbench.js";

const NOT_QUOTED =
  "The install or a public example failed. Nothing is quoted, because another of your submissions was under review at the time. A dry run will show why.";

/** Why a deliverable did not install as documented, and whether all that it lacks is a `run` line. */
export async function diagnose(
  { project }: Services,
  workbench: Workbench,
  failure: InstallFailure,
  signal: AbortSignal,
): Promise<{ needs_adapter: boolean; report: string }> {
  const { install, run } = await checkZip(workbench.deliverable.zip, project.sheet.limits);
  if (run) return { needs_adapter: false, report: describeFailure(failure) };
  const alone = install ? await workbench.install({ install, run: "false" }, signal) : undefined;
  return alone?.ok === false
    ? { needs_adapter: false, report: describeFailure(alone) }
    : { needs_adapter: true, report: describeFailure(failure) };
}

async function installAndTry(review: Review, signal: AbortSignal): Promise<OutputOf<"installer">> {
  const adapter = review.facts.last("adapter-writer")?.adapter ?? undefined;
  const install = await review.workbench.install(adapter, signal);
  if (!install.ok) {
    if (adapter) return { installed: false, needs_adapter: true, adapter, report: describeFailure(install) };
    return { installed: false, ...(await diagnose(review, review.workbench, install, signal)) };
  }

  const trial = await tryExamples(review, install, review.signal);
  const examples = trial.examples.filter(({ result }) => result.outcome !== "passed");
  return {
    installed: true,
    needs_adapter: adapter !== undefined && examples.length > 0 && trial.counts.passed === 0,
    adapter,
    report: examples.length > 0 ? describeExamples({ ...trial, examples }, BRIEF) : "",
  };
}

export async function install(review: Review): Promise<OutputOf<"installer">> {
  if (review.facts.last("measurer")) throw outOfTurn("What has been measured cannot be installed again.");

  // The engine times only Claude Code, but an install counts against the deadline too.
  const spentMs = review.steps().reduce((sum, step) => sum + step.duration_ms, 0);
  const deadline = new AbortController();
  const late = new RunError("deadline", "The install was still running at the review's deadline.");
  const timer = setTimeout(
    () => deadline.abort(late),
    timerMs((review.run.timeout_ms ?? Infinity) - spentMs),
  );
  try {
    const found = await installAndTry(review, AbortSignal.any([review.signal, deadline.signal]));
    return review.workbench.hadCompany && found.report ? { ...found, report: NOT_QUOTED } : found;
  } finally {
    clearTimeout(timer);
  }
}
