/** Installs the deliverable and tries the public examples. No hidden test is handed to it yet. */

import { RunError } from "../../loops/index.js";
import type { Installed } from "../../measure/types.js";
import { timerMs } from "../../support/clock.js";
import { explainInstall } from "../dry-run.js";
import { type OutputOf, outOfTurn } from "../facts.js";
import {
  BRIEF,
  describeExamples,
  describeFailure,
  type ExamplesTrial,
  tryExamples,
  tryWithoutExamples,
} from "../feedback/examples.js";
import { scriptWithWindowsLineEnds } from "../feedback/line-ends.js";
import { forWorker, type PublicReport, reportTrial } from "../feedback/public-report.js";
import { describeChanges } from "../feedback/repository.js";
import type { Review } from "../review.js";

const NO_REPORT: PublicReport = { full: "", sealed: "" };

/** A branch publishes nothing, so it leaves the submission as it is. */
const shown = ({ mode, sealing, submission }: Review, report: PublicReport): string =>
  mode === "live" ? forWorker(sealing, submission, report) : report.full;

/** An adapter's output goes to the adapter-writer alone, which needs all of it. */
async function tryAdapter(
  review: Review,
  adapter: NonNullable<OutputOf<"installer">["adapter"]>,
  signal: AbortSignal,
): Promise<OutputOf<"installer">> {
  const install = await review.workbench.install(adapter, signal);
  if (!install.ok)
    return { installed: false, needs_adapter: true, adapter, report: describeFailure(install) };
  const trial = await tryExamples(review, install, review.signal);
  const needs_adapter = trial.counts.total > 0 && trial.counts.passed === 0;
  return { installed: true, needs_adapter, adapter, report: describeFailing(trial) };
}

async function tryAsDocumented(review: Review, signal: AbortSignal): Promise<OutputOf<"installer">> {
  const { workbench } = review;
  const install = await workbench.install(undefined, signal);
  if (!install.ok) {
    const { needsAdapter, report } = await explainInstall(review, workbench, install, signal);
    return { installed: false, needs_adapter: needsAdapter, report: shown(review, report) };
  }
  // A repository's public tests are among the hidden ones, so running them first would only double the time.
  if (install.changes)
    return { installed: true, needs_adapter: false, report: describeChanges(install.changes) };

  const trial = await tryExamples(review, install, review.signal);
  const unstartable = await reportLineEnds(review, install, trial);
  if (unstartable) return { installed: false, needs_adapter: false, report: shown(review, unstartable) };
  const report = trial.failure
    ? await reportTrial(workbench, install, trial, describeFailing(trial))
    : NO_REPORT;
  return { installed: true, needs_adapter: false, report: shown(review, report) };
}

function describeFailing(trial: ExamplesTrial): string {
  const examples = trial.examples.filter(({ result }) => result.outcome !== "passed");
  return examples.length > 0 ? describeExamples({ ...trial, examples }, BRIEF) : "";
}

/** A script that cannot start for its line ends is `invalid`, so that it costs no submission. */
async function reportLineEnds(
  review: Review,
  install: Installed,
  examples: ExamplesTrial,
): Promise<PublicReport | undefined> {
  if (examples.counts.total > 0 && examples.answers) return undefined;
  if (!(await scriptWithWindowsLineEnds(install.dir, install.run))) return undefined;
  const trial = examples.failure ? examples : await tryWithoutExamples(review, install, review.signal);
  return trial.failure && reportTrial(review.workbench, install, trial, "`run` could not be started.");
}

export async function install(review: Review): Promise<OutputOf<"installer">> {
  if (review.facts.last("measurer")) throw outOfTurn("What has been measured cannot be installed again.");
  if (review.mode === "live") review.sealing.seal(review.submission);

  // The engine times only Claude Code, but an install counts against the deadline too.
  const spentMs = review.steps().reduce((sum, step) => sum + step.duration_ms, 0);
  const deadline = new AbortController();
  const late = new RunError("deadline", "The install was still running at the review's deadline.");
  const timer = setTimeout(
    () => deadline.abort(late),
    timerMs((review.run.timeout_ms ?? Infinity) - spentMs),
  );
  try {
    const signal = AbortSignal.any([review.signal, deadline.signal]);
    const adapter = review.facts.last("adapter-writer")?.adapter;
    return await (adapter ? tryAdapter(review, adapter, signal) : tryAsDocumented(review, signal));
  } finally {
    clearTimeout(timer);
  }
}
