/** Which builds are kept, so that the best result never gets worse, and where the next round starts. */
import type { Counts, Submission } from "../../server/submissions/schemas.js";
import { compareScores } from "../../server/support/compare.js";
import { shortDigest } from "../../server/support/digest.js";
import { type Checkout, isAncestor } from "../../server/support/git.js";
import { commitTree } from "../../server/support/git-commit.js";
import { truncate } from "../../server/support/text.js";
import type { Graph, WikiNode } from "../../server/wiki/graph.js";
import { MAX_TEXT_CHARACTERS, type WikiChange } from "../../server/wiki/schema.js";
import type { Wiki } from "../../server/wiki/wiki.js";
import { buildOf, ideaOf, nameOf, type Round, uploadOf } from "./round.js";
import type { WorkerProject } from "./worker.js";

export const MEMORY_ROLE = "worker-memory";

export const BEST_BRANCH = "holdout/best";

export type Result = "kept" | "set aside" | "not submitted" | "not judged";

export const experimentId = ({ run }: Round): string => `exp:${nameOf(run)}`;

export const bestExperiment = (graph: Graph): WikiNode | undefined =>
  graph.nodes("exp").findLast(({ result }) => result === "kept");

/** Such as "a score of 0.85", or "7 of 9 base tests". */
export const achievementOf = ({ score, base_passed, base_total }: WikiNode["metrics"] = {}): string =>
  score === undefined ? `${base_passed} of ${base_total} base tests` : `a score of ${score}`;

/** The last build kept, with any commits that the owner put on top; before there is one, HEAD. */
export async function startingCommit(checkout: Checkout, graph: Graph): Promise<string> {
  const kept = bestExperiment(graph)?.commit;
  const branch = await checkout.commitOf(`refs/heads/${BEST_BRANCH}`);
  if (!kept) return branch ?? (await checkout.commitOf("HEAD")) ?? emptyCommit(checkout);
  return branch && (await isAncestor(checkout, kept, branch)) ? branch : kept;
}

async function emptyCommit(checkout: Checkout): Promise<string> {
  const tree = await checkout.run(["mktree"]);
  return commitTree(checkout, { tree, parent: undefined, message: "Start from nothing" });
}

/** The wiki is the record. The branch follows it, and drops no commit of the owner's on the way. */
export async function advanceBestBranch({ checkout, wiki, say }: WorkerProject): Promise<void> {
  const kept = bestExperiment(wiki.graph())?.commit;
  const tip = await checkout.commitOf(`refs/heads/${BEST_BRANCH}`);
  if (!kept || (tip && (await isAncestor(checkout, kept, tip)))) return;
  if (tip && !(await isAncestor(checkout, tip, kept))) {
    const aside = `${BEST_BRANCH}-${shortDigest(tip)}`;
    await checkout.run(["branch", "--move", "--force", BEST_BRANCH, aside]);
    say(`The best build lacks your commits on ${BEST_BRANCH}. They are now on ${aside}.`);
  }
  const { exitCode } = await checkout.tryRun(["branch", "--force", BEST_BRANCH, kept]);
  if (exitCode !== 0) say(`${BEST_BRANCH} is checked out. Bring it up to date with \`git merge ${kept}\`.`);
}

/** Tests gained on the best build so far. Tests that the owner has retired since count neither way. */
function gainOver(best: WikiNode | undefined, base: Counts): number {
  const { base_passed = 0, base_total = base.total } = best?.metrics ?? {};
  const gain = base.passed - base_passed;
  return gain >= 0 ? gain : Math.min(0, gain + Math.max(0, base_total - base.total));
}

/** Where there is a score it decides, and only between builds that have none do the counts. */
function gainOf(best: WikiNode | undefined, { base, score, score_better = "higher" }: Submission): number {
  if (!base) return -1;
  const bestScore = best?.metrics?.score;
  if (typeof score !== "number" && bestScore === undefined) return gainOver(best, base);
  return compareScores(score_better, bestScore, score);
}

function judge(
  best: WikiNode | undefined,
  submission: Submission | null | undefined,
): { result: Result; gain: number } {
  if (!submission) return { result: "not submitted", gain: -1 };
  if (submission.status === "failed" || submission.status === "expired")
    return { result: "not judged", gain: 0 };
  const gain = gainOf(best, submission);
  return { result: gain < 0 ? "set aside" : "kept", gain };
}

/** Records how the round's idea fared, once. `fault` is why nothing was submitted, if so. */
export function recordExperiment(wiki: Wiki, round: Round, fault: string | null): Result {
  const id = experimentId(round);
  const recorded = wiki.graph().node(id)?.result;
  if (recorded) return recorded as Result;

  const idea = ideaOf(round);
  const build = buildOf(round);
  const upload = uploadOf(round, "submit");
  const submission = upload?.submission;
  const { result, gain } = judge(bestExperiment(wiki.graph()), submission);
  const change: Required<Pick<WikiChange, "experiments" | "ideas" | "edges">> = {
    experiments: [
      {
        id,
        title: idea?.title ?? id,
        text: describe(build?.summary, fault, submission),
        commit: upload?.commit ?? build?.commit,
        submission_id: submission?.submission_id,
        result,
        metrics: metricsOf(submission),
      },
    ],
    ideas: [],
    edges: [],
  };
  if (idea) {
    change.edges.push({ from: idea.id, type: "tested_by", to: id });
    if (gain > 0) change.edges.push({ from: id, type: "supports", to: idea.id });
    else if (gain < 0 && wasAttempted(round))
      change.edges.push({ from: id, type: "invalidates", to: idea.id });
    else if (result === "kept") change.ideas.push({ id: idea.id, outcome: "mixed" });
  }
  wiki.record(MEMORY_ROLE, change);
  return result;
}

/** An idea stays in the pool if its round was given up, or had no money or time left for the implementer. */
const wasAttempted = ({ run, steps }: Round): boolean =>
  !run.failure && steps("implementer")[0]?.attempts !== 0;

function metricsOf(submission: Submission | null | undefined): Record<string, number> | undefined {
  const { base, tests, score } = submission ?? {};
  if (!base || !tests) return undefined;
  return {
    base_passed: base.passed,
    base_total: base.total,
    passed: tests.passed,
    total: tests.total,
    ...(typeof score === "number" && { score }),
  };
}

function describe(summary: string | undefined, fault: string | null, submission?: Submission | null): string {
  const failing = submission?.topics?.map(({ topic, failing }) => `${topic}: ${failing}`).join("; ");
  const parts = {
    "Not submitted": fault,
    Status: submission && [submission.status, submission.reason].filter(Boolean).join(": "),
    Built: summary === fault ? null : summary,
    Failing: failing,
    Feedback: submission?.feedback,
  };
  const told = Object.entries(parts).flatMap(([heading, text]) => (text ? `${heading}: ${text}` : []));
  return truncate(told.join("\n\n"), MAX_TEXT_CHARACTERS);
}
