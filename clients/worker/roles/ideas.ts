/** Ideas: a model scores them, and code ranks them. An id that a model made up is passed over. */
import { z } from "zod";
import { rankIdeas } from "../../../server/wiki/rank.js";
import type { Edge, NodeType } from "../../../server/wiki/schema.js";
import { requireNode, type Wiki } from "../../../server/wiki/wiki.js";
import { MEMORY_ROLE } from "../experiments.js";
import { type Idea, nameOf, problemsOf, type Round } from "../round.js";
import { asProblem, titleOf } from "./problems.js";

/** Where the approach ends in an idea's text. The rationale may cite the wiki, so not everyone is shown it. */
export const AFTER_APPROACH = "\n\nRationale: ";

const Proposal = z.object({
  slot: z.int().min(0),
  title: z.string(),
  approach: z.string(),
  targets: z.array(z.string()).default([]),
  rationale: z.string().default(""),
  risks: z.string().default(""),
});

const Scores = z.object({ potential: z.number(), feasibility: z.number() });

const Assessment = z.object({
  ideas: z.array(
    Scores.extend({
      slot: z.int(),
      variant_of: z.string().default(""),
      based_on: z.array(z.string()).default([]),
    }),
  ),
  rescored: z.array(Scores.extend({ id: z.string() })).default([]),
});

export const Assessed = z.object({
  ideas: z.array(Proposal),
  /** Null when the assessor gave no answer. The ideas of earlier rounds still compete. */
  assessment: Assessment.nullable(),
  ucb_c: z.number().min(0).default(1),
});

/** Adds the scored ideas to the pool, and gives the best of all that were never tried. */
export function rankPool(
  wiki: Wiki,
  round: Round,
  { ideas, assessment, ucb_c }: z.output<typeof Assessed>,
): Idea | null {
  const graph = wiki.graph();
  const known = (type: NodeType, ids: string[]): string[] =>
    ids.filter((id) => graph.node(id)?.type === type);

  const scored = ideas.flatMap(({ slot, title, approach, rationale, risks, targets }) => {
    const scores = assessment?.ideas.find((candidate) => candidate.slot === slot);
    if (!scores) return [];
    const { potential, feasibility, variant_of, based_on } = scores;
    const id = `idea:${nameOf(round.run)}-${slot}`;
    const text = `${approach}${AFTER_APPROACH}${rationale}\n\nRisks: ${risks}`;
    const edges = (type: Edge["type"], ids: string[]): Edge[] =>
      ids.filter((to) => to !== id).map((to) => ({ from: id, type, to }));
    const aimedAt = known("problem", targets);
    return {
      node: { id, title: titleOf(title), text, potential, feasibility },
      edges: [
        ...edges("addresses", aimedAt.length > 0 ? aimedAt : problemsOf(round).map((problem) => problem.id)),
        ...edges("variant_of", known("idea", [variant_of])),
        ...edges("inspired_by", known("survey", based_on)),
      ],
    };
  });
  const rescored = assessment?.rescored.filter(({ id }) => graph.node(id)?.type === "idea") ?? [];
  wiki.record(MEMORY_ROLE, {
    ideas: [...rescored, ...scored.map(({ node }) => node)],
    edges: scored.flatMap(({ edges }) => edges),
  });

  const [top] = rankIdeas(wiki.graph(), ucb_c).ranked;
  if (!top) return null;
  const problems = graph.linked(top.id, "addresses").map((id) => asProblem(requireNode(graph, id)));
  return { id: top.id, title: top.title, description: graph.node(top.id)?.text ?? "", problems };
}
