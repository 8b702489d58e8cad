/**
 * The only role with the token. Every upload carries a key made from its run and step, so a step
 * that is taken up again after a crash finds the submission that it made, and makes no second one.
 */
import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext } from "../../../server/loops/index.js";
import type { Submission } from "../../../server/submissions/schemas.js";
import { sha256OfFile } from "../../../server/support/digest.js";
import { isRefusal, Refusal } from "../../../server/support/refusal.js";
import { truncate } from "../../../server/support/text.js";
import { checkBuild } from "../check-build.js";
import {
  buildOf,
  ideaOf,
  keyOf,
  nameOf,
  planOf,
  required,
  type SubmitterResult,
  uploadOf,
} from "../round.js";
import type { Trees } from "../trees.js";
import type { ValidatorClient } from "../validator.js";

const FAULT_CHARACTERS = 20_000;

export function submitter(validator: ValidatorClient, trees: Trees): BuiltIn {
  function upload(zip: string, commit: string, dryRun: boolean, context: StepContext): Promise<Submission> {
    const { run, step, signal } = context;
    const note = `${nameOf(run)}, commit ${commit}: ${ideaOf(context)?.title ?? "no idea named"}`;
    return validator.judge(zip, { dryRun, note, idempotencyKey: keyOf(run, step), signal });
  }

  async function check(commit: string, context: StepContext): Promise<SubmitterResult> {
    const zip = await trees.pack(context, commit);
    const same = await validator.countedWith(await sha256OfFile(zip), context.signal);
    if (same) {
      return {
        commit,
        fault: `This is the same build as submission ${same.submission_id}.`,
        submission: null,
      };
    }
    const { fault, submission } = await checkBuild({
      zip,
      signal: context.signal,
      terms: () => validator.localCheckTerms(context.signal),
      image: () => validator.image(context.signal),
      start: () => validator.start(context.signal),
      dryRun: () => upload(zip, commit, true, context),
    });
    return { commit, fault: fault && truncate(fault, FAULT_CHARACTERS), submission };
  }

  async function submit(commit: string, context: StepContext): Promise<SubmitterResult> {
    requireFitToSubmit(commit, context);
    try {
      return {
        commit,
        fault: null,
        submission: await upload(await trees.pack(context, commit), commit, false, context),
      };
    } catch (error) {
      if (!isRefusal(error, "budget_spent", "attempts_spent")) throw error;
      return { commit, fault: error.message, submission: null };
    }
  }

  return builtIn({
    input: z.object({ action: z.enum(["check", "submit"]) }),
    effects: true,
    async run({ action }, context) {
      const { commit } = required(buildOf(context), "build-keeper");
      return action === "check" ? check(commit, context) : submit(commit, context);
    },
  });
}

/** These hold however the loop's script is edited. */
function requireFitToSubmit(commit: string, context: StepContext): void {
  const refuse = (message: string): Refusal =>
    new Refusal("forbidden", message, "Correct the loop's script.");
  const check = uploadOf(context, "check");
  if (check?.commit !== commit || check.fault !== null) throw refuse("This build has not passed a dry run.");
  if (uploadOf(context, "submit")) throw refuse("A round submits once.");
  if (context.run.params.supervised && planOf(context)?.declined !== null) {
    throw refuse("A supervised round submits only under an approved plan.");
  }
}
