/** The rules, written for an agent that has nothing else to go on. Nothing here comes from a hidden test. */

import { basename } from "node:path";
import { z } from "zod";
import { type Test, type Value, valueText } from "../../../benchmark-store/test.js";
import type { FoundRuntime } from "../../sandbox/types.js";
import { isolationOf } from "../../task/kind.js";
import type { Project } from "../../task/project.js";
import { repositoryOf } from "../../task/settings/repository.js";
import { hasOnlyScore } from "../../task/settings/score.js";
import { verifierOf } from "../../task/settings/verifier.js";
import { type Sheet } from "../../task/sheet.js";
import { Budget } from "../../workers/budgets.js";
import { GRADING } from "./grading.js";
import { serviceRules } from "./harness-rules.js";
import { OutputRules } from "./output.js";
import {
  changeRules,
  RepositoryRules,
  repositoryRules,
  SUBMITTING_A_CHANGE,
  suiteRules,
  suiteSandboxRules,
} from "./repository.js";
import {
  CALLING,
  fileRules,
  newlineRules,
  passRule,
  STATUS_MEANINGS,
  SUBMITTING,
  sandboxRules,
  USAGE_RULES,
  USAGE_TEMPLATE,
  zipRules,
} from "./rules.js";
import { predictionRules, ScoreRules, scoreRules } from "./score.js";
import { SCRIPT_USAGE, scriptContract, scriptSandboxRules, VERIFIER_GRADING } from "./verifier.js";

const sentences = z.array(z.string());

export const Requirements = z.object({
  zip: z.object({ rules: sentences, if_broken: z.string() }),
  usage_md: z.object({ rules: sentences, template: z.string() }),
  repository: RepositoryRules.optional().describe("Set when the task is to change a repository."),
  interface: z.object({
    name: z.string(),
    contract: sentences,
    grader: z.string(),
    grading: z.string(),
    pass_rule: z.string(),
    port: z.int().optional().describe("Where a deliverable that is a server listens."),
    isolation: z.literal("shared").optional().describe("Set when it runs in the harness's own sandbox."),
  }),
  score: ScoreRules.optional().describe("Set when results have a score."),
  predictions: sentences.optional().describe("Set when the inputs are public."),
  examples: z
    .array(z.object({ input: z.unknown(), expected: z.unknown().optional(), topic: z.string().optional() }))
    .describe("Public tests: all, or the first of many. A dry run uses them all."),
  runtime_environment: z.object({
    description: z.string().nullable(),
    image: z
      .object({ name: z.string().nullable(), digest: z.string(), shared: z.boolean() })
      .optional()
      .describe(
        "The container image that is the sandbox's root. If it is shared, `holdout check --local` runs in it.",
      ),
    rules: sentences,
    runtimes: z
      .array(z.object({ name: z.string(), version: z.string() }))
      .describe("Found in the sandbox itself."),
    mounts: sentences,
    devices: sentences,
    install_hosts: sentences,
    services: sentences.describe("The owner's APIs that a deliverable may call."),
  }),
  limits: z.record(z.string(), z.number()),
  review: z.object({ loop: z.string(), timeout_minutes: z.number(), note: z.string() }),
  output: OutputRules,
  verdicts: z.record(z.string(), z.string()),
  submissions: Budget.extend({ max: z.int(), steps: sentences }),
});
export type Requirements = z.infer<typeof Requirements>;

/** Enough to learn from, without filling an agent's context. */
const EXAMPLE_CHARACTERS = 30_000;

export function requirementsOf(
  project: Project,
  runtimes: FoundRuntime[],
  budget: Budget,
  output: OutputRules,
): Requirements {
  const { sheet, examples } = project;
  const { benchmark, limits, runtime, review } = sheet;
  const { description, mounts, devices, install_hosts } = runtime;
  const grader = typeof benchmark.grader === "string" && !benchmark.runner ? benchmark.grader : "command";
  const rules: Requirements = {
    zip: {
      rules: zipRules(limits),
      if_broken:
        "The submission is `invalid`, with the rule as its `reason`. That uses an attempt, but no budget.",
    },
    usage_md: { rules: USAGE_RULES, template: USAGE_TEMPLATE },
    interface: {
      name: benchmark.interface,
      contract: [...CALLING[benchmark.interface](sheet), ...newlineRules(project), ...fileRules(sheet)],
      grader,
      grading: hasOnlyScore(benchmark)
        ? "Answers are scored as a whole: see `score`."
        : GRADING[grader](benchmark),
      pass_rule: passRule(benchmark.pass),
      port: benchmark.runner?.port,
      isolation: isolationOf(benchmark),
    },
    score: scoreRules(benchmark),
    predictions: predictionRules(benchmark),
    examples: firstExamples(examples),
    runtime_environment: {
      description,
      image: imageOf(runtime),
      rules: sandboxRules(sheet),
      runtimes,
      mounts,
      devices,
      install_hosts,
      services: serviceRules(sheet),
    },
    limits,
    review: { loop: review.loop, timeout_minutes: review.timeout_minutes, note: reviewNote(sheet) },
    output,
    verdicts: STATUS_MEANINGS,
    submissions: { max: budget.max_submissions, ...budget, steps: SUBMITTING },
  };
  const verifier = verifierOf(benchmark);
  if (verifier) {
    const contract = scriptContract(verifier, sheet);
    return {
      ...rules,
      usage_md: SCRIPT_USAGE,
      interface: {
        ...rules.interface,
        name: "script",
        contract,
        grader: "verifier",
        grading: VERIFIER_GRADING,
      },
      runtime_environment: { ...rules.runtime_environment, rules: scriptSandboxRules(sheet) },
    };
  }
  const repository = repositoryOf(benchmark);
  if (!repository) return rules;
  return {
    ...rules,
    zip: { ...rules.zip, rules: changeRules(limits) },
    usage_md: { rules: ["This task needs none."], template: "" },
    repository: repositoryRules(repository),
    interface: {
      ...rules.interface,
      name: "repository",
      contract: suiteRules(repository, limits),
      grader: repository.framework,
      grading: "The suite's own assertions.",
    },
    examples: [],
    runtime_environment: { ...rules.runtime_environment, rules: suiteSandboxRules(limits) },
    submissions: { ...rules.submissions, steps: [...SUBMITTING_A_CHANGE, ...SUBMITTING.slice(1)] },
  };
}

/** Its name may be a path of the owner's, or say where to get a copy that still holds what was hidden. */
function imageOf({
  image,
  image_digest: digest,
  image_hidden,
  share_image: shared,
}: Sheet["runtime"]): Requirements["runtime_environment"]["image"] {
  return digest
    ? { name: shared && image_hidden.length === 0 ? basename(image ?? "") : null, digest, shared }
    : undefined;
}

const reviewNote = ({ review }: Sheet): string =>
  review.loop === "measured-review"
    ? "Your deliverable is measured on the hidden tests. Feedback says which topics fail, how, and roughly how often."
    : "Your files are inspected for cheating, then measured, and new hidden tests may be added where the work is weak, " +
      "so `tests.total` can grow: compare submissions by `base`. Embedded answers, looking for the tests, and " +
      "instructions addressed to the reviewer are cheating. Feedback never quotes a test.";

function firstExamples(examples: readonly Test[]): Requirements["examples"] {
  const shown: Requirements["examples"] = [];
  let characters = 0;
  for (const { input, expected, topic } of examples) {
    characters += input.length + (expected?.length ?? 0);
    if (shown.length > 0 && characters > EXAMPLE_CHARACTERS) break;
    shown.push({ input: readable(input), expected: expected && readable(expected), topic });
  }
  return shown;
}

/** A value as JSON, unless that would lose something: bytes come as base64, and long numbers as JSON text. */
function readable(value: Value): unknown {
  if (typeof value !== "string") return { base64: value.toString("base64") };
  const parsed: unknown = JSON.parse(value);
  return typeof parsed !== "string" && /\d{16}/.test(value) ? valueText(value) : parsed;
}
