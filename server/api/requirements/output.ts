/** The part of `requirements` that explains sealed output. */
import { z } from "zod";
import { FAULTS } from "../../review/feedback/faults.js";
import type { Sealing } from "../../submissions/sealing.js";
import type { Sheet } from "../../task/sheet.js";

export const OutputRules = z.object({
  sealed: z.boolean().describe("Whether what your code prints on the validator is withheld now."),
  sealed_dry_runs_left: z.int().nullable().describe("Null while your output is shown."),
  rules: z.array(z.string()),
  diagnoses: z.record(z.string(), z.string()).describe("Every fault that a diagnosis can name."),
});
export type OutputRules = z.infer<typeof OutputRules>;

const localRule = ({ repository }: Sheet["benchmark"]): string =>
  "`holdout check PATH --local` runs the same install and public examples on your own machine, and shows all output. " +
  `It is free and unlimited. Without that command, run ${repository ? "`repository.test_command` in your checkout" : "your program on `examples`"} yourself.`;

const SINCE = {
  until_hidden_run:
    "Until your first submission is measured, dry runs show all that your code prints, so find set-up faults first. " +
    "From then on your output is sealed, because code that has seen hidden inputs could leave them for a later run to print.",
  never: "What your code prints on the validator is sealed from the start.",
};

export function outputRules(
  { benchmark, review, limits }: Sheet,
  sealing: Sealing,
  worker: string,
): OutputRules {
  const sealed = sealing.appliesTo(worker);
  const state = { sealed, sealed_dry_runs_left: sealed ? sealing.dryRunsLeft(worker) : null };
  if (review.show_output === "always") {
    const shown = "You are shown what your code prints during `install` and on the public examples.";
    return { ...state, rules: [shown, localRule(benchmark)], diagnoses: {} };
  }
  const rules = [
    SINCE[review.show_output],
    "A sealed submission has `sealed: true`. In place of its output you get how many examples passed and a diagnosis: " +
      "one of `diagnoses`, with at most one of your files and a line.",
    `Each counted submission earns ${limits.dry_runs_per_submission} sealed dry runs, and unused ones carry over. Past them, a dry run is refused with 429.`,
    "While the owner has a public runner connected, dry runs go there, and are neither sealed nor counted.",
    localRule(benchmark),
  ];
  return { ...state, rules, diagnoses: FAULTS };
}
