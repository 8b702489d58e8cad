/** Installs a tested edit. It waits for the owner's approval, unless it won and `adoptsAlone` allows it. */
import { z } from "zod";
import { installChanges, installIfApproved } from "../authoring/install.js";
import { type BuiltIn, builtIn, RunError, type StepContext } from "../loops/index.js";
import { listCases, markFixed } from "../loops/runtime.js";
import { dollars, plural, seconds, truncate } from "../support/text.js";
import { REVIEW_LOOP } from "./problems.js";
import type { OptimizerProject } from "./project.js";
import { type Branch, type Tested, type Trial, testedIn } from "./trial.js";

const OUTPUT_CHARACTERS = 200;

type Proposal = Exclude<Tested, { result: "refused" }>;

export const reviewIdOf = (proposal: string): string => `${REVIEW_LOOP}-${proposal.slice(-100)}`;

/** Only this project's own record counts: an imported one could hold any text. */
function proposalOf(project: OptimizerProject, id: string): Proposal {
  const { journal } = project.engine();
  const tested = journal.get(id).origin === "live" ? testedIn(journal, id) : undefined;
  if (tested?.result === "won" || tested?.result === "unproven") return tested;
  throw new RunError("refused", `Run ${id} made no proposal that can be adopted.`);
}

function describeBranch({ id, ending, faults, output, errors, usage, duration_ms }: Branch): string {
  const kinds = faults.map(({ role, kind }) => `${role}: ${kind}`).join(", ") || "no fault";
  const effort = [
    plural(errors, "error"),
    plural(usage.turns, "turn"),
    seconds(duration_ms),
    dollars(usage.cost_usd),
  ];
  return `${ending} with ${kinds} (${effort.join(", ")}; run ${id})
    output: ${truncate(JSON.stringify(output), OUTPUT_CHARACTERS)}`;
}

const describeTrial = ({ sighting, result, incumbent, proposal }: Trial): string =>
  `${sighting.run}, from step ${sighting.step}: ${result}
  incumbent ${describeBranch(incumbent)}
  proposal  ${describeBranch(proposal)}`;

const evidenceOf = ({ edit, trials }: Proposal): string =>
  [`The optimizer's reason: ${JSON.stringify(edit.reason)}`, ...trials.map(describeTrial)].join("\n\n");

async function recordAdoption(project: OptimizerProject, proposal: Proposal): Promise<void> {
  const { journal } = project.engine();
  const { edit, change, trials } = proposal;
  await project.commit?.(change, `Revise ${edit.role} against ${edit.kind}\n\n${evidenceOf(proposal)}`);
  for (const kept of listCases(journal)) {
    const fix = trials.find(({ sighting, result }) => sighting.run === kept.run && result === "won");
    if (fix) markFixed(journal, kept, fix.proposal.id);
  }
}

export async function adopt(
  project: OptimizerProject,
  { run, signal }: StepContext,
): Promise<{ review: string | null }> {
  const proposal = proposalOf(project, run.id);
  if (proposal.result === "won" && (await project.adoptsAlone(proposal.change))) {
    await installChanges(project.libraryDir, [proposal.change]);
    await recordAdoption(project, proposal);
    return { review: null };
  }
  const request = { loop: REVIEW_LOOP, id: reviewIdOf(run.id), args: { proposal: run.id }, signal };
  return { review: (await project.engine().run(request)).id };
}

export const proposalApprover = (project: OptimizerProject): BuiltIn =>
  builtIn({
    input: z.object({ proposal: z.string() }),
    effects: true,
    async run(input, context) {
      const proposal = proposalOf(project, input.proposal);
      const { result, edit, change } = proposal;
      // Asked again, because the benchmark may have grown while this waited.
      const objection = await project.objection?.(change.after, change.before);
      if (objection) throw new RunError("refused", objection);

      const standing = result === "won" ? "It won on every run" : "Its trials did not show that it helps";
      const question = `Adopt this edit of ${edit.role}? ${standing}. A model wrote it, so read it for anything secret.`;
      const asked = { question, preface: evidenceOf(proposal), changes: [change] };
      const { decision, notes } = await installIfApproved(project.libraryDir, asked, context);
      if (decision === "approve") await recordAdoption(project, proposal);
      return { adopted: decision === "approve", notes };
    },
  });
