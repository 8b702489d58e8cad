/** The optimizer on a validator. It reads hidden tests, so what it writes is scanned, and then waits for the owner. */
import type { Logger } from "pino";
import type { Audit } from "../audit/audit.js";
import type { Run, Step } from "../loops/index.js";
import { reviewIdOf } from "../optimizer/adopt.js";
import type { ProjectEngine } from "../optimizer/engine.js";
import { answersOf, blame, checkedBy } from "../optimizer/faults.js";
import type { OptimizerHooks, RoleFault } from "../optimizer/project.js";
import type { KnownRole, OutputOf } from "./facts.js";
import { scanOutsideReview } from "./leaks/gate.js";
import type { ReviewParts } from "./parts.js";
import { reviewRunId } from "./runs.js";

/** What a review's own checks found. */
function checked(steps: Step[]): RoleFault[] {
  /** Blames the call of `role` before each answer of `checker` for which `found` has something to say. */
  const check = <Checker extends KnownRole>(
    checker: Checker,
    role: KnownRole,
    kind: string,
    found: (output: OutputOf<Checker>) => string | false,
  ): RoleFault[] =>
    answersOf<OutputOf<Checker>>(steps, checker).flatMap((step) => {
      const detail = found(step.output);
      return detail === false ? [] : blame(checkedBy(steps, step, role), kind, detail);
    });

  return [
    ...check(
      "leak-scanner",
      "verdict-writer",
      "leak",
      ({ clean }) => !clean && "The scan found a test quoted.",
    ),
    ...check("leak-reviewer", "verdict-writer", "leak", ({ leaks, reasons }) => leaks && reasons),
    ...check(
      "installer",
      "adapter-writer",
      "adapter_failed",
      ({ needs_adapter, report }) => needs_adapter && report,
    ),
    ...check("test-admitter", "test-extender", "tests_dropped", ({ admitted, dropped }) => {
      const many = dropped.length > admitted.length / 3;
      return many && `${dropped.length} tests were dropped, and ${admitted.length} admitted.`;
    }),
  ];
}

export function validatorOptimizer({ project, benchmark }: ReviewParts): OptimizerHooks {
  async function retired(steps: Step[], run: Run): Promise<RoleFault[]> {
    const layer = (await benchmark.snapshot()).layers.find(({ key }) => key === run.id);
    if (!layer?.retirements.length) return [];
    const detail = `The owner retired tests of ${layer.id}: ${layer.retirements.map(({ reason }) => reason).join("; ")}`;
    return ["test-extender", "test-confirmer"].flatMap((role) =>
      blame(answersOf(steps, role)[0], "layer_retired", detail),
    );
  }

  return {
    faults: async (steps, run) => [...checked(steps), ...(await retired(steps, run))],
    async objection(after, before) {
      const [leak] = await scanOutsideReview({ project, benchmark }, after, [before]);
      return leak ? `Line ${leak.line} of the new text quotes a hidden test.` : null;
    },
    adoptsAlone: () => false,
  };
}

type Dependencies = Pick<ReviewParts, "project"> & { audit: Audit; log: Logger };

/** Follows each review until `signal` aborts, one at a time and outside the queue. */
export const followReviews =
  (engine: ProjectEngine, { project, audit, log }: Dependencies) =>
  async (signal: AbortSignal): Promise<void> => {
    function onEnd({ id, status }: Run): void {
      log.info({ run: id, status }, "optimizer ended");
      if (engine.journal.find(reviewIdOf(id))?.status === "waiting")
        audit.append({ type: "proposal.waiting", subject: reviewIdOf(id) });
    }

    for await (const { type, subject } of audit.follow(audit.end(), signal)) {
      if (!subject || (type !== "submission.published" && type !== "submission.failed")) continue;
      await engine.driving(reviewRunId(subject));
      await engine.optimizeAfter(reviewRunId(subject), {
        maxCostUsd: project.sheet.review.optimizer_usd,
        signal,
        onProblem(details, advice) {
          log.warn(advice);
          audit.append({ type: "role.fault_recurred", subject: details.role, details });
        },
        onEnd,
        onError: (error) => log.warn({ err: error }, "optimizer interrupted"),
      });
    }
  };
