/** What Holdout adds to a script's input for a role of a round, and what it corrects there. */
import type { StepContext } from "../../server/loops/index.js";
import { queryPack } from "../../server/wiki/pack.js";
import type { Wiki } from "../../server/wiki/wiki.js";
import type { Requirements } from "../sdk/index.js";

/** These decide what a submission is spent on, and are not given the whole of `requirements`. */
const CHOOSERS = [
  "problem-selector",
  "informed-ideator",
  "failures-only-ideator",
  "blank-ideator",
  "idea-assessor",
];

/** The validator's terms, as far as they bear on choosing. All of it is public. */
export function termsFor({ role, run }: StepContext): object {
  const requirements = run.args.requirements as Partial<Requirements> | undefined;
  if (!requirements || !CHOOSERS.includes(role)) return {};
  return {
    examples: requirements.examples,
    interface: requirements.interface,
    limits: requirements.limits,
    submissions_left: requirements.submissions?.remaining,
  };
}

/** A script's `pack` is from the round's start, and `requirements` tells how to submit, which no role does. */
export function upToDate(input: unknown, wiki: Wiki): object {
  const given = { ...(input as { pack?: unknown; requirements?: Partial<Requirements> } | null) };
  const { pack, requirements } = given;
  const submissions = requirements?.submissions && { ...requirements.submissions, steps: undefined };
  return {
    ...given,
    ...(typeof pack === "string" && { pack: queryPack(wiki.graph()) }),
    ...(submissions && { requirements: { ...requirements, submissions } }),
  };
}
