/** What a write must satisfy, and how much of it is new. */
import { canonicalJson } from "../support/digest.js";
import { parseInput } from "../support/parse.js";
import { Refusal } from "../support/refusal.js";
import type { Graph } from "./graph.js";
import { quarantine } from "./quarantine.js";
import {
  describeRule,
  EDGE_RULES,
  type Edge,
  type EdgeType,
  type NodeFields,
  type NodeType,
  typeOf,
  WikiChange,
  type WikiEvent,
} from "./schema.js";

const HINT = "Nothing was written. Correct it and send the whole change again.";

const refuse = (message: string): Refusal => new Refusal("bad_input", message, HINT);

/** One experiment cannot show both. */
const OPPOSITE: Partial<Record<EdgeType, EdgeType>> = { solves: "reproduces", reproduces: "solves" };

/** Edges that would mean nothing in a circle. */
const ACYCLIC: readonly EdgeType[] = ["child_of", "supersedes", "depends_on"];

/** Checks a change against the graph, and gives the part of it that the graph does not have yet. */
export function checkChange(
  graph: Graph,
  change: WikiChange,
): Pick<WikiEvent, "nodes" | "edges" | "quarantined"> {
  const { edges, ...lists } = parseInput(WikiChange, change, { hint: HINT });
  const named = new Map<string, NodeFields>();
  for (const node of Object.values(lists).flat()) named.set(node.id, { ...named.get(node.id), ...node });

  const quarantined: string[] = [];
  const nodes = [...named.values()]
    .map((node) => changedFields(graph, quarantine(node, quarantined)))
    .filter((fields) => Object.keys(fields).length > 1);

  const added: Edge[] = [];
  const edgesFrom = (id: string): Edge[] =>
    [...graph.edgesAt(id), ...added].filter(({ from }) => from === id);
  for (const edge of edges) {
    const missing = [edge.from, edge.to].find((id) => !graph.node(id) && !named.has(id));
    if (missing) throw refuse(`An edge names ${missing}, which is neither in the wiki nor in this change.`);
    checkEdge(edge, edgesFrom);
    if (!has(edgesFrom, edge)) added.push(edge);
  }
  return { nodes, edges: added, ...(quarantined.length > 0 && { quarantined }) };
}

function changedFields(graph: Graph, node: NodeFields): NodeFields {
  const before: Record<string, unknown> | undefined = graph.node(node.id);
  if (!before && !node.title) throw refuse(`${node.id} is new, so it needs a title.`);
  const changed = Object.entries(node).filter(
    ([field, value]) => value !== undefined && canonicalJson(value) !== canonicalJson(before?.[field]),
  );
  return { id: node.id, ...Object.fromEntries(changed) };
}

type EdgesFrom = (id: string) => Edge[];

const has = (edgesFrom: EdgesFrom, { from, type, to }: Edge): boolean =>
  edgesFrom(from).some((edge) => edge.type === type && edge.to === to);

function checkEdge(edge: Edge, edgesFrom: EdgesFrom): void {
  const { from, type, to } = edge;
  const rule: { from: NodeType[]; to: NodeType[] } = EDGE_RULES[type];
  const shown = `"${from} ${type} ${to}"`;
  if (!rule.from.includes(typeOf(from)) || !rule.to.includes(typeOf(to))) {
    throw refuse(`${shown} breaks the rule for ${describeRule(type)}.`);
  }
  if (from === to || (ACYCLIC.includes(type) && reachable(edgesFrom, to, type).has(from))) {
    throw refuse(`${shown} would make a circle.`);
  }
  const opposite = OPPOSITE[type];
  if (opposite && has(edgesFrom, { from, type: opposite, to })) {
    throw refuse(`${shown} contradicts "${from} ${opposite} ${to}".`);
  }
}

function reachable(edgesFrom: EdgesFrom, start: string, type: EdgeType): Set<string> {
  const reached = new Set([start]);
  for (const id of reached) for (const edge of edgesFrom(id)) if (edge.type === type) reached.add(edge.to);
  return reached;
}
