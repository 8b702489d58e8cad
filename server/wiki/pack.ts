/** The query pack: what a role must know before anything else, short enough to go in every prompt. */
import { plural, truncate } from "../support/text.js";
import { byId, type Graph, type WikiNode } from "./graph.js";
import { SEVERITIES } from "./schema.js";

export const PACK_CHARACTERS = { least: 300, most: 1000 };

const TITLE_CHARACTERS = 90;
const EVIDENCE_SHOWN = 2;

const urgency = ({ regressed, severity = "medium" }: WikiNode): number =>
  SEVERITIES.indexOf(severity) - (regressed ? SEVERITIES.length : 0);

/** Regressions first, then by severity. */
export const openProblems = (graph: Graph): WikiNode[] =>
  graph
    .nodes("problem")
    .filter(({ status }) => status === "open")
    .sort((a, b) => urgency(a) - urgency(b) || byId(a, b));

/** Newest first. */
export const ineffectiveIdeas = (graph: Graph): WikiNode[] =>
  graph
    .nodes("idea")
    .filter((idea) => graph.outcomeOf(idea) === "ineffective")
    .reverse();

/** Totals, open problems, then ideas that failed. Lines that do not fit are dropped whole, and counted. */
export function queryPack(graph: Graph, characters = PACK_CHARACTERS.most): string {
  const problems = openProblems(graph);
  const entries = [...problems, ...ineffectiveIdeas(graph)];
  const totals = [
    `${plural(graph.nodes("problem").length, "problem")} (${problems.length} open)`,
    plural(graph.nodes("idea").length, "idea"),
    plural(graph.nodes("exp").length, "experiment"),
    plural(graph.nodes("claim").length, "claim"),
    plural(graph.nodes("survey").length, "survey"),
  ];
  const leftOut = (count: number): string => (count > 0 ? `\n(${plural(count, "more line")} left out)` : "");

  let pack = `${totals.join(", ")}.`;
  for (const [at, entry] of entries.entries()) {
    const longer = `${pack}\n${lineOf(graph, entry)}`;
    if (longer.length + leftOut(entries.length - at - 1).length > characters) {
      return pack + leftOut(entries.length - at);
    }
    pack = longer;
  }
  return pack;
}

function lineOf(graph: Graph, node: WikiNode): string {
  const title = truncate(node.title.replace(/\s+/g, " "), TITLE_CHARACTERS);
  if (node.type === "idea") return `- ${node.id} [ineffective] ${title}`;
  const evidence = graph.linked(node.id, "reproduces").slice(-EVIDENCE_SHOWN);
  const state = `${node.regressed ? "[regressed] " : ""}[${node.severity}]`;
  return `- ${node.id} ${state} ${title}${evidence.length > 0 ? ` (${evidence.join(", ")})` : ""}`;
}
