/** The wiki's present state: its events, folded in order. */
import {
  type Edge,
  type EdgeType,
  type NodeFields,
  type NodeType,
  typeOf,
  type WikiEvent,
} from "./schema.js";

export type WikiNode = NodeFields & {
  type: NodeType;
  title: string;
  created_at: string;
  /** A problem that was solved, and is open again. */
  regressed?: boolean;
};

export type IdeaOutcome = NonNullable<NodeFields["outcome"]>;

export interface Graph {
  node(id: string): WikiNode | undefined;
  /** Oldest first. */
  nodes(type?: NodeType): WikiNode[];
  edges(): Edge[];
  /** The edges that start or end at a node, oldest first. */
  edgesAt(id: string): readonly Edge[];
  /** The nodes at the other end of a node's edges of one type. */
  linked(id: string, type: EdgeType): string[];
  /** The outcome set on the idea, or else the one that its experiments imply. */
  outcomeOf(idea: WikiNode): IdeaOutcome;
}

const DEFAULTS: Partial<Record<NodeType, Partial<NodeFields>>> = {
  problem: { status: "open", severity: "medium" },
  claim: { status: "drafted" },
};

export function createGraph(): Graph & { apply(event: WikiEvent): void } {
  const nodes = new Map<string, WikiNode>();
  const nodesByType: Record<NodeType, WikiNode[]> = { survey: [], idea: [], exp: [], claim: [], problem: [] };
  const edges: Edge[] = [];
  const edgesByNode = new Map<string, Edge[]>();

  function addNode(id: string, at: string): WikiNode {
    const type = typeOf(id);
    const node: WikiNode = { id, type, title: id, created_at: at };
    nodes.set(id, Object.assign(node, DEFAULTS[type]));
    nodesByType[type].push(node);
    edgesByNode.set(id, []);
    return node;
  }

  function setFields(fields: NodeFields, at: string): void {
    const node = nodes.get(fields.id) ?? addNode(fields.id, at);
    if (node.type === "problem" && fields.status) {
      node.regressed = fields.status === "open" && (node.status === "solved" || node.regressed === true);
    }
    Object.assign(node, fields);
  }

  /** The newest evidence decides a problem's status, except that a deferred one is not reopened. */
  function addEdge(edge: Edge, at: string): void {
    edges.push(edge);
    edgesByNode.get(edge.from)?.push(edge);
    edgesByNode.get(edge.to)?.push(edge);
    if (edge.type === "solves") setFields({ id: edge.to, status: "solved" }, at);
    if (edge.type === "reproduces" && nodes.get(edge.to)?.status !== "deferred") {
      setFields({ id: edge.to, status: "open" }, at);
    }
  }

  const edgesAt = (id: string): Edge[] => edgesByNode.get(id) ?? [];

  const linked = (id: string, type: EdgeType): string[] =>
    edgesAt(id)
      .filter((edge) => edge.type === type)
      .map((edge) => (edge.from === id ? edge.to : edge.from));

  function outcomeOf({ id, outcome }: WikiNode): IdeaOutcome {
    if (outcome) return outcome;
    const evidence = edgesAt(id);
    const supported = evidence.some(({ type }) => type === "supports");
    if (evidence.some(({ type }) => type === "invalidates")) return supported ? "mixed" : "ineffective";
    return supported ? "effective" : "pending";
  }

  return {
    apply(event) {
      for (const fields of event.nodes) setFields(fields, event.at);
      for (const edge of event.edges) addEdge(edge, event.at);
    },
    node: (id) => nodes.get(id),
    nodes: (type) => Array.from(type ? nodesByType[type] : nodes.values()),
    edges: () => [...edges],
    edgesAt,
    linked,
    outcomeOf,
  };
}

/** One word for where a node stands, if its type has any. */
export function stateOf(graph: Graph, node: WikiNode): string | undefined {
  if (node.type === "idea") return graph.outcomeOf(node);
  return node.regressed ? "regressed" : (node.status ?? node.result);
}

export const byId = (a: { id: string }, b: { id: string }): number => (a.id < b.id ? -1 : 1);
