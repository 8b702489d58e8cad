/** Which idea to try next: the promising ones first, with a bonus for families that were seldom tried. */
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

/** `score = potential × feasibility + c·sqrt(ln(N+1)/(n+1))`: N ideas were tried, n in this family. */
export function rankIdeas(graph: Graph, c = 1): Ranking {
  const ideas = graph.nodes("idea");
  const pending = ideas.filter((idea) => graph.outcomeOf(idea) === "pending");
  const pendingIds = new Set(pending.map(({ id }) => id));
  const triedInFamily = new Map<string, number>();

  function countTried(id: string): number {
    const counted = triedInFamily.get(id);
    if (counted !== undefined) return counted;
    const family = new Set([id]);
    for (const member of family) for (const other of graph.linked(member, "variant_of")) family.add(other);
    const tried = [...family].filter((member) => !pendingIds.has(member)).length;
    for (const member of family) triedInFamily.set(member, tried);
    return tried;
  }

  const ranking: Ranking = { ranked: [], unscored: [], obsolete: [] };
  for (const { id, title, potential, feasibility } of pending) {
    const targets = graph.linked(id, "addresses");
    if (potential === undefined || feasibility === undefined) ranking.unscored.push(id);
    else if (targets.length > 0 && targets.every((target) => graph.node(target)?.status !== "open")) {
      ranking.obsolete.push(id);
    } else {
      const tried = countTried(id);
      const bonus = c * Math.sqrt(Math.log(ideas.length - pending.length + 1) / (tried + 1));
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
