/**
 * The roles that Holdout's own code performs, as a script sees them. They have no role file. `loop check`, the
 * reference and the check of every answer all read this table. An output may hold more than a script needs.
 */
import { z } from "zod";
import { OwnerAnswer, type SideName } from "./records.js";

export interface BuiltInRole {
  side: SideName | "framework";
  /** It names the input, if the script passes any. Most roles read what they need from the journal. */
  description: string;
  output: z.ZodObject;
  asks_owner?: boolean;
}

const on =
  (side: BuiltInRole["side"]) =>
  <Shape extends z.ZodRawShape>(description: string, output: Shape, asks_owner = false) => ({
    side,
    description,
    output: z.object(output),
    asks_owner,
  });
const [validator, worker, framework] = [on("validator"), on("worker"), on("framework")];
const ASKS_OWNER = true;

const [text, flag, anyObject] = [z.string(), z.boolean(), z.looseObject({})];
const texts = z.array(text);
const fault = text.nullable();
const defects = texts.meta({ examples: [[], ["Something is wrong."]] });
const decision = { decision: OwnerAnswer.shape.decision, notes: text };
const verdict = z.enum(["valid", "cheating", "unusable"]);

export const BUILT_IN_ROLES = {
  installer: validator(
    "Installs the deliverable as its USAGE.md or the last adapter says, and runs the public examples. It cannot be called after the measurer.",
    { installed: flag, needs_adapter: flag },
  ),
  measurer: validator("Runs the deliverable on every active test that has no result yet.", { usable: flag }),
  "test-stager": validator(
    "Checks the test-extender's proposals and has the reference answer them. Each batch of ids is for one call of the test-confirmer.",
    { batches: z.array(texts) },
  ),
  "test-admitter": validator(
    "Keeps the staged tests on which the confirmer's own answer agrees, and runs the deliverable on them.",
    {
      admitted: z.array(anyObject),
    },
  ),
  "layer-approver": validator(
    "Has the owner approve the admitted tests, if a model and not the reference labelled them.",
    { approved: flag },
    ASKS_OWNER,
  ),
  "leak-scanner": validator("Scans the last draft of the feedback for text from any hidden test.", {
    clean: flag,
    sha256: text,
  }),
  publisher: validator(
    "Ends the submission, and adds the admitted tests as one layer. A model's feedback goes out only with a clean scan and a leak-reviewer's pass.",
    { published: flag, verdict: verdict.nullable().optional() },
  ),

  "round-opener": worker("Finds the commit that a round starts from, and what the wiki says so far.", {
    commit: text,
    pack: text,
    latest: anyObject.nullable(),
    ineffective: z.array(z.unknown()),
    has_code: flag,
  }),
  "worker-memory": worker(
    "Writes the wiki, ranks the ideas and decides what is kept. Its `action` is `choose` (with `problems`, `surveys`), `rank` (`ideas`, `assessment`, `ucb_c`), `result` (`fault`) or `analysis` (`problems`, `claims`).",
    {
      problems: z.array(z.unknown()).optional(),
      idea: anyObject.nullable().optional(),
      result: text.optional(),
    },
  ),
  "build-keeper": worker(
    "Commits the work tree to the round's branch, with `summary` as the message. It leaves out files that hold a secret.",
    { commit: text, fault },
  ),
  submitter: worker(
    "With the `action` `check`, tries the round's commit in a dry run. With `submit`, submits it once and waits for the result.",
    {
      commit: text,
      fault,
      submission: z.object({ submission_id: text, status: text, verdict: verdict.optional() }).nullable(),
    },
  ),
  "research-recorder": worker(
    "Records a supervised round as a research run. Its `action` is `open`, `plan` (which waits for the owner's approval) or `record`.",
    {
      run_path: text.optional(),
      lessons: anyObject.nullable().optional(),
      declined: text.nullable().optional(),
    },
    ASKS_OWNER,
  ),

  "improve-baseline": worker("Checks and measures the commit that `improve` starts from.", { fault }),
  "improve-opener": worker("Names the rule that stops `improve` before the next attempt, if any does.", {
    stop: z.literal([null, "done_when", "max_attempts", "time_budget"]),
  }),
  "improve-scope": worker("Finds what an attempt changed, and whether it was allowed to.", { fault }),
  "improve-checker": worker("Runs the checks and reads the metric of an attempt.", { fault }),
  "improve-decider": worker("Keeps or discards an attempt, and gives its row of the results.", {
    row: anyObject,
  }),

  "owner-review": framework(
    "Shows the owner a `question` and an optional `document`, and waits for the answer.",
    decision,
    ASKS_OWNER,
  ),
  "draft-checker": framework("Runs `loop check` on the project as the last draft would leave it.", {
    defects: texts,
  }),
  "draft-installer": framework(
    "Shows the owner the last draft, and installs exactly that if they approve.",
    decision,
    ASKS_OWNER,
  ),
  "setup-checker": framework(
    "Checks the last plan's sheet and task. `test_faults` may quote a test, so they are for the owner alone.",
    { defects, test_faults: defects },
  ),
  "setup-writer": framework(
    "Shows the owner the planned sheet and task, and writes exactly those if they approve.",
    decision,
    ASKS_OWNER,
  ),
  "contribution-planner": framework(
    "Merges the project's changes onto the shared library, and scans them for secrets and hidden tests.",
    { ready: flag, needs_review: flag, blocked: texts, withheld: texts },
  ),
  "contribution-sender": framework(
    "Shows the owner exactly what will be sent, and pushes that as a new branch if they approve.",
    { sent: flag, branch: text.optional(), pull_request: text.optional() },
    ASKS_OWNER,
  ),
  "problem-finder": framework(
    "Lists the faults that one role has made in several recent runs, or in the run of one `case`.",
    { problems: z.array(anyObject) },
  ),
  "proposal-tester": framework(
    "Branches each run that showed a problem, with and without the proposed edit.",
    {
      result: z.enum(["won", "unproven", "lost", "refused"]),
      why: text.optional(),
    },
  ),
  "proposal-adopter": framework(
    "Installs an edit that won, or starts the `review` run in which it waits for the owner.",
    { review: text.nullable() },
  ),
  "proposal-approver": framework(
    "Shows the owner the edit and the trials of the run `proposal`, and installs the edit if they approve.",
    { adopted: flag, notes: text },
    ASKS_OWNER,
  ),
} satisfies Record<string, BuiltInRole>;

export const builtInRole = (name: string): BuiltInRole | undefined =>
  Object.hasOwn(BUILT_IN_ROLES, name) ? BUILT_IN_ROLES[name as keyof typeof BUILT_IN_ROLES] : undefined;
