/** Which idea to try next: the promising ones first, with a bonus for families that have seldom failed. */
import { byId, type Graph } from "./graph.js";

export interface RankedIdea {
  id: string;
  title: string;
  potential: number;
  feasibility: number;
  /** How many ideas of its family, by `variant_of`, were tried. */
  tried: number;
  score: number;
}

export interface Ranking {
  /** Pending ideas, best first. */
  ranked: RankedIdea[];
  /** Pending, but without a potential or a feasibility. */
  unscored: string[];
  /** Pending, but none of the problems they address is open. */
  obsolete: string[];
}

/**
 * `score = potential × feasibility + c·sqrt(ln(N+1)/(n+1))`: N ideas were tried, and in this family n more
 * have failed than have worked. So a variant of an idea that worked is not ranked below a rewrite for being one.
 */
export function rankIdeas(graph: Graph, c = 1): Ranking {
  const ideas = graph.nodes("idea");
  const pending = ideas.filter((idea) => graph.outcomeOf(idea) === "pending");
  const outcomes = new Map(ideas.map((idea) => [idea.id, graph.outcomeOf(idea)]));
  const families = new Map<string, { tried: number; worked: number }>();

  function countFamily(id: string): { tried: number; worked: number } {
    const counted = families.get(id);
    if (counted !== undefined) return counted;
    const family = new Set([id]);
    for (const member of family) for (const other of graph.linked(member, "variant_of")) family.add(other);
    const ended = [...family]
      .map((member) => outcomes.get(member))
      .filter((outcome) => outcome !== "pending");
    const counts = { tried: ended.length, worked: ended.filter((outcome) => outcome === "effective").length };
    for (const member of family) families.set(member, counts);
    return counts;
  }

  const ranking: Ranking = { ranked: [], unscored: [], obsolete: [] };
  for (const { id, title, potential, feasibility } of pending) {
    const targets = graph.linked(id, "addresses");
    if (potential === undefined || feasibility === undefined) ranking.unscored.push(id);
    else if (targets.length > 0 && targets.every((target) => graph.node(target)?.status !== "open")) {
      ranking.obsolete.push(id);
    } else {
      const { tried, worked } = countFamily(id);
      const netFailures = Math.max(0, tried - 2 * worked);
      const bonus = c * Math.sqrt(Math.log(ideas.length - pending.length + 1) / (netFailures + 1));
      ranking.ranked.push({
        id,
        title,
        potential,
        feasibility,
        tried,
        score: potential * feasibility + bonus,
      });
    }
  }
  ranking.ranked.sort((a, b) => b.score - a.score || byId(a, b));
  return ranking;
}
