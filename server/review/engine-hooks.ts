/** Connects reviews to the loop engine: the built-in roles, and the input and tools of each Claude role. */
import { z } from "zod";
import { type BuiltIn, builtIn, type EngineHooks, type StepContext } from "../loops/index.js";
import { toolbox } from "../protocol/operation.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { isRefusal } from "../support/refusal.js";
import { openWiki, wikiDir } from "../wiki/wiki.js";
import { briefOf } from "./briefs.js";
import { withKind } from "./charges.js";
import { admit, approve } from "./derived/admit.js";
import { stage } from "./derived/stage.js";
import { factsOf, outOfTurn } from "./facts.js";
import { scanDraft } from "./leaks/gate.js";
import type { ReviewParts } from "./parts.js";
import type { Review } from "./review.js";
import { reviewedBy } from "./runs.js";
import { install } from "./steps/install.js";
import { measure } from "./steps/measure.js";
import { publish, rehearse } from "./steps/publish.js";
import type { Workbench, Workbenches } from "./workbench.js";

export const isBlocked = (error: unknown): boolean => isRefusal(error, "benchmark_changed");

export function createReviewHooks(parts: ReviewParts, workbenches: Workbenches): EngineHooks {
  const { submissions, project, clock } = parts;

  /** Only the review queue's own run of a review, or a branch, has a submission. Other runs get nothing of one. */
  function submissionOf({ run, mode }: StepContext): SubmissionRecord | undefined {
    const id = mode === "branch" ? run.subject : reviewedBy(run);
    return id === null ? undefined : submissions.find(id);
  }

  const reviewOf = (context: StepContext, submission: SubmissionRecord, workbench: Workbench): Review => ({
    ...parts,
    ...context,
    submission,
    workbench,
    facts: factsOf((role) => context.steps(role)),
  });

  const perform =
    (step: (review: Review) => unknown): BuiltIn["run"] =>
    async (_input, context) => {
      const submission = submissionOf(context);
      if (!submission) throw outOfTurn("This role belongs to a review, which starts with a submission.");
      try {
        return await workbenches.using(context.run.id, submission, async (workbench) =>
          step(reviewOf(context, submission, workbench)),
        );
      } catch (error) {
        throw withKind(error, { hasProposals: context.steps("test-extender").length > 0 });
      }
    };
  const role = (step: (review: Review) => unknown): BuiltIn =>
    builtIn({ input: z.unknown(), effects: false, run: perform(step) });

  return {
    name: "validator",
    builtIns: {
      installer: role(install),
      measurer: role(measure),
      "test-stager": role(stage),
      "test-admitter": role(admit),
      "layer-approver": role(approve),
      "leak-scanner": role(scanDraft),
      publisher: { ...role(publish), effects: true, rehearse: perform(rehearse) },
    },
    async prepare(call) {
      const submission = submissionOf(call);
      if (!submission) return {};
      const { workbench, release } = workbenches.hold(call.run.id, submission);
      try {
        // A branch sees the wiki as its review did, and writes to a copy.
        const asOf = call.mode === "branch" ? { scratch: true, before: submission.finished_at } : {};
        const wiki = openWiki(wikiDir(project.stateDir, submission.worker), { clock, ...asOf });
        const review = { ...reviewOf(call, submission, workbench), wiki };
        const brief = briefOf(call.role);
        const input = await brief.input(review, call.input);
        return {
          input,
          answered: await brief.answer?.(review, input),
          toolbox: toolbox(brief.tools, review),
          release,
        };
      } catch (error) {
        await release();
        throw error;
      }
    },
    postpones: isBlocked,
    onAnswer({ subject }) {
      if (subject) submissions.unpark(subject);
    },
  };
}
