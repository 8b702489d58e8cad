/** The rule that never loses ground: which builds are kept, and where the next round starts. */
import type { Counts, Submission } from "../../server/submissions/schemas.js";
import type { Checkout } from "../../server/support/git.js";
import { commitTree } from "../../server/support/git-commit.js";
import { truncate } from "../../server/support/text.js";
import type { Graph, WikiNode } from "../../server/wiki/graph.js";
import { type Change, type Edge, MOST_TEXT_CHARACTERS } from "../../server/wiki/schema.js";
import type { Wiki } from "../../server/wiki/wiki.js";
import { buildOf, ideaOf, nameOf, type Round, uploadOf } from "./round.js";

export const MEMORY_ROLE = "worker-memory";

export const BEST_BRANCH = "holdout/best";

export type Result = "kept" | "set aside" | "not submitted" | "not judged";

export const experimentId = ({ run }: Round): string => `exp:${nameOf(run)}`;

export const bestExperiment = (graph: Graph): WikiNode | undefined =>
  graph.nodes("exp").findLast(({ result }) => result === "kept");

/** The last build kept, with any commits that the owner put on top; before there is one, HEAD. */
export async function startingCommit(checkout: Checkout, graph: Graph): Promise<string> {
  const kept = bestExperiment(graph)?.commit;
  const branch = await checkout.commitOf(`refs/heads/${BEST_BRANCH}`);
  if (!kept) return branch ?? (await checkout.commitOf("HEAD")) ?? emptyCommit(checkout);
  if (!branch) return kept;
  const { exitCode } = await checkout.attempt(["merge-base", "--is-ancestor", kept, branch]);
  return exitCode === 0 ? branch : kept;
}

async function emptyCommit(checkout: Checkout): Promise<string> {
  const tree = await checkout.run(["mktree"]);
  return commitTree(checkout, { tree, parent: undefined, message: "Start from nothing" });
}

/** Git moves it only forwards, and not while the owner has it checked out. The wiki is the record. */
export async function advanceBestBranch(checkout: Checkout, graph: Graph): Promise<void> {
  const kept = bestExperiment(graph)?.commit;
  const quietly = ["--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "-q"];
  if (kept) await checkout.attempt(["fetch", ...quietly, ".", `${kept}:refs/heads/${BEST_BRANCH}`]);
}

/** Tests gained on the best build so far. Tests that the owner has retired since count neither way. */
function gainOver(best: WikiNode | undefined, base: Counts): number {
  const { base_passed = 0, base_total = base.total } = best?.metrics ?? {};
  const gain = base.passed - base_passed;
  return gain >= 0 ? gain : Math.min(0, gain + Math.max(0, base_total - base.total));
}

function judge(
  best: WikiNode | undefined,
  submission: Submission | null | undefined,
): { result: Result; gain: number } {
  if (!submission) return { result: "not submitted", gain: -1 };
  if (submission.status === "failed" || submission.status === "expired")
    return { result: "not judged", gain: 0 };
  const gain = submission.base ? gainOver(best, submission.base) : -1;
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
  const change: Required<Pick<Change, "experiments" | "ideas" | "edges">> = {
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
    const evidence = (type: Edge["type"]): number => change.edges.push({ from: id, type, to: idea.id });
    change.edges.push({ from: idea.id, type: "tested_by", to: id });
    if (gain > 0) evidence("supports");
    else if (gain < 0 && wasAttempted(round)) evidence("invalidates");
    else if (result === "kept") change.ideas.push({ id: idea.id, outcome: "mixed" });
  }
  wiki.record(MEMORY_ROLE, change);
  return result;
}

/** An idea stays in the pool if its round was given up, or had no money or time left for the implementer. */
const wasAttempted = ({ run, steps }: Round): boolean =>
  !run.failure && steps("implementer")[0]?.attempts !== 0;

function metricsOf(submission: Submission | null | undefined): Record<string, number> | undefined {
  const { base, tests } = submission ?? {};
  if (!base || !tests) return undefined;
  return { base_passed: base.passed, base_total: base.total, passed: tests.passed, total: tests.total };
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
  return truncate(told.join("\n\n"), MOST_TEXT_CHARACTERS);
}
