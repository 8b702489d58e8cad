/** A supervised round as a research run. The protocol's own guards hold: nothing here can approve a plan. */
import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext } from "../../../server/loops/index.js";
import type { Submission } from "../../../server/submissions/schemas.js";
import type { WikiNode } from "../../../server/wiki/graph.js";
import { openResearch } from "../../research/research.js";
import { isFinished, nextAction } from "../../research/states.js";
import { achievementOf, bestExperiment, experimentId } from "../experiments.js";
import {
  type Idea,
  ideaOf,
  keyOf,
  nameOf,
  planOf,
  type Round,
  required,
  startOf,
  uploadOf,
} from "../round.js";
import { BRANCH_PREFIX } from "../trees.js";
import type { WorkerProject } from "../worker.js";

const author = "holdout worker";

export const researchRecorder = (worker: WorkerProject): BuiltIn =>
  builtIn({
    input: z.object({ action: z.enum(["open", "plan", "record"]) }),
    effects: true,
    run: ({ action }, context) =>
      ({ open: awaitLessons, plan: awaitApproval, record: closeResearchRun })[action](worker, context),
  });

async function awaitLessons({ dir, say }: WorkerProject, { signal }: StepContext) {
  const research = await openResearch(dir);
  for (const run of (await research.status({ fetch: false })).active_runs) {
    say(`Waiting for ${run.path} to be completed. ${nextAction(run)}`);
    await research.waitFor(run.path, "COMPLETED", signal);
  }
  return { lessons: await research.conclusions() };
}

async function awaitApproval({ dir, wiki, say }: WorkerProject, context: StepContext) {
  const research = await openResearch(dir);
  const idea = required(ideaOf(context), "an idea");
  const plan = planFor(idea, required(startOf(context), "round-opener"), bestExperiment(wiki.graph()));
  const { run_path } = await research.create({
    name: idea.title,
    plan,
    author,
    key: keyOf(context.run, context.step),
  });
  say(
    `Waiting for approval of the plan in ${run_path}. Run \`holdout research approve\`, or \`holdout research abandon\`.`,
  );
  const { status, abandoned_reason } = await research.waitFor(run_path, "PLAN_APPROVED", context.signal);
  return {
    run_path,
    declined: status === "ABANDONED" ? `The owner declined the plan: ${abandoned_reason}` : null,
  };
}

/** Stores the published result, or abandons a run that got none. Repeating it changes nothing. */
export async function closeResearchRun(
  { dir, wiki }: WorkerProject,
  round: Round,
): Promise<{ run_path?: string }> {
  const run = planOf(round)?.run_path;
  if (!run) return {};
  const research = await openResearch(dir);
  if (isFinished(research.get(run).status)) return { run_path: run };

  const upload = uploadOf(round, "submit");
  if (upload?.submission?.verdict) {
    await research.recordResults({
      run,
      author,
      summary: rawResult(upload.submission),
      files: { "submission.json": `${JSON.stringify(upload.submission, null, 2)}\n` },
      experiment: {
        code_commit_sha: upload.commit,
        branch: BRANCH_PREFIX + nameOf(round.run),
        command: "holdout worker run",
      },
    });
  } else {
    const [why] = wiki.graph().node(experimentId(round))?.text?.split("\n") ?? [];
    await research.abandon({ run, author, reason: `No result was published. ${why ?? ""}`.trim() });
  }
  return { run_path: run };
}

function planFor(
  { id, title, description, problems }: Idea,
  start: string,
  best: WikiNode | undefined,
): string {
  const control = best?.metrics
    ? `The control is ${best.id}, which ${best.metrics.score === undefined ? "passed" : "had"} ${achievementOf(best.metrics)}.`
    : "There is no earlier result, so this run sets the baseline.";
  return `# Plan: ${title}

## Question

Does ${id} solve these problems?

${problems.map((problem) => `- ${problem.id}: ${problem.statement}`).join("\n")}

## Hypotheses

${description}

## Conditions and controls

The idea is built on commit ${start}. ${control}

## Metrics

The number of base tests passed, or the score where the task has one, as the validator publishes it. Tests added during the review are reported too, but differ between runs.

## Outcomes, and what each would mean

- Better than the control: the idea is supported, and its build is the next starting point.
- The same: no evidence either way. The build is kept.
- Worse, or a verdict other than valid: the idea is invalidated, and its build is set aside.

## Artifacts to keep

The published result, as \`raw/submission.json\`, and the commit that was submitted.

## Stop rule

One submission. If no build passes its dry run, nothing is submitted and the run is abandoned.
`;
}

function rawResult({ submission_id, verdict, base, tests, score, benchmark_commit }: Submission): string {
  const count = (counts: Submission["base"]): string =>
    counts ? `${counts.passed} of ${counts.total}` : "void";
  return `# Raw results

- Submission: ${submission_id}
- Verdict: ${verdict}${score === undefined ? "" : `\n- Score: ${score ?? "none"}`}
- Base tests passed: ${count(base)}
- All tests passed: ${count(tests)}
- Benchmark commit: ${benchmark_commit}

The validator's feedback is in the raw file, word for word.
`;
}
