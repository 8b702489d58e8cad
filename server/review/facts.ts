/**
 * What is known of a review, read from its journal. Nothing here comes from the script: a script
 * decides only which role is called next. So an edited or careless one cannot make up an install, a
 * confirmation, a verdict or a leak review, and a restart or a branch needs no other state.
 */
import { z } from "zod";
import { Leak } from "../benchmark/leaks/scan.js";
import { BUILT_IN_ROLES, RunError, type Step } from "../loops/index.js";
import { OUTCOMES } from "../measure/outcome.js";
import { SEVERITIES } from "../wiki/schema.js";

export const AdapterSchema = z.object({
  install: z.string().optional().describe("An sh line that runs once, and may write to the folder."),
  run: z.string().describe("The sh line that answers."),
  files: z.record(z.string(), z.string()).optional().describe("Files to add, by their path in the folder."),
});

export const Proposal = z.object({
  input: z.string().describe("Text as it is; JSON where the parent's input is JSON."),
  expected: z.string().optional().describe("In the same way. Not needed where there is a reference."),
  derived_from: z.array(z.string()).describe("Its parents, such as `base:7`. The first gives its topic."),
  variation: z.string().describe("How it differs from them."),
});
export type Proposal = z.infer<typeof Proposal>;

export const Dropped = z.object({ id: z.string(), reason: z.string() });
export type Dropped = z.infer<typeof Dropped>;

const text = z.string().optional();
const Tried = z.object({ id: z.string(), outcome: z.enum(OUTCOMES) });

/** What code relies on in each role's output. A project's role file may ask for more. */
const BUILT_IN = {
  installer: BUILT_IN_ROLES.installer.output.extend({
    adapter: AdapterSchema.optional(),
    report: z.string(),
  }),
  measurer: BUILT_IN_ROLES.measurer.output.extend({ key: z.string() }),
  "test-stager": BUILT_IN_ROLES["test-stager"].output.extend({
    proposals: z.int(),
    staged: z.string(),
    dropped: z.array(Dropped),
  }),
  "test-admitter": BUILT_IN_ROLES["test-admitter"].output.extend({
    admitted: z.array(Tried),
    /** Dropped because the confirmer's `answer` is not the reference's. `output` is the deliverable's. */
    disputed: z.array(Tried.extend({ answer: text, reasoning: z.string(), output: text })).default([]),
    dropped: z.array(Dropped),
  }),
  "layer-approver": BUILT_IN_ROLES["layer-approver"].output.extend({ sha256: z.string() }),
  "leak-scanner": BUILT_IN_ROLES["leak-scanner"].output.extend({ leaks: z.array(Leak) }),
};

const BY_CLAUDE = {
  inspector: z.object({ summary: z.string(), suspicions: z.array(z.record(z.string(), z.string())) }),
  "adapter-writer": z.object({ adapter: AdapterSchema.nullable() }),
  "test-extender": z.object({
    findings: z.array(
      z.object({ problem: z.string(), tests: z.array(z.string()).optional() }).catchall(z.string()),
    ),
    method: z.string(),
    tests: z.array(Proposal.extend({ finding: z.int().optional() })),
    disputes: z.array(z.object({ test: z.string(), reason: z.string(), answer: text })).optional(),
  }),
  "test-confirmer": z.object({
    answers: z.array(z.object({ id: z.string(), determined: z.boolean(), answer: text, reasoning: text })),
  }),
  "verdict-writer": z.object({
    verdict: z.enum(["valid", "cheating"]),
    reasons: z.string(),
    feedback: z.string(),
    problems: z
      .array(
        z.object({
          id: z.string(),
          title: z.string(),
          severity: z.enum(SEVERITIES).optional(),
          state: z.enum(["present", "solved"]),
        }),
      )
      .optional(),
    disputes: z.array(z.object({ finding: z.int().optional(), topic: text, reason: z.string() })).optional(),
  }),
  "leak-reviewer": z.object({ leaks: z.boolean(), lines: z.array(z.int()), reasons: z.string() }),
};

export const OUTPUTS = { ...BUILT_IN, ...BY_CLAUDE };
export type KnownRole = keyof typeof OUTPUTS;
export type OutputOf<Role extends KnownRole> = z.infer<(typeof OUTPUTS)[Role]>;

export interface Facts {
  /** A role's finished calls, oldest first. `given` is what code briefed a Claude role with. */
  calls<Role extends KnownRole>(role: Role): { given: unknown; output: OutputOf<Role> }[];
  all<Role extends KnownRole>(role: Role): OutputOf<Role>[];
  last<Role extends KnownRole>(role: Role): OutputOf<Role> | undefined;
}

/** An output that code cannot use ends the review. With `lenient`, for reports, it is skipped instead. */
export function factsOf(steps: (role: string) => Step[], { lenient = false } = {}): Facts {
  function calls<Role extends KnownRole>(role: Role): { given: unknown; output: OutputOf<Role> }[] {
    // Code may answer for a Claude role, but never the other way round.
    const performers = role in BUILT_IN ? ["built_in"] : ["built_in", "claude"];
    return steps(role)
      .filter((step) => step.status === "done" && performers.includes(step.performer))
      .flatMap(({ given, output }) => {
        const parsed = OUTPUTS[role].safeParse(output);
        if (parsed.success) return [{ given, output: parsed.data as OutputOf<Role> }];
        if (lenient) return [];
        throw new RunError(
          "no_output",
          `The output of ${role} is of no use:\n${z.prettifyError(parsed.error)}`,
        );
      });
  }
  const all = <Role extends KnownRole>(role: Role): OutputOf<Role>[] =>
    calls(role).map(({ output }) => output);
  return { calls, all, last: (role) => all(role).at(-1) };
}

/** The script called a role out of turn. */
export const outOfTurn = (message: string): RunError => new RunError("script_error", message);
