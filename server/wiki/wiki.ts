/**
 * What a loop remembers between runs. The event log is the truth; the graph and the pages follow
 * from it. Any number of processes may read. One writes: whichever holds the project's lock.
 */
import { join } from "node:path";
import { type Clock, isoTime } from "../support/clock.js";
import { didYouMean } from "../support/parse.js";
import { Refusal } from "../support/refusal.js";
import { createGraph, type Graph, stateOf, type WikiNode } from "./graph.js";
import { openLog } from "./log.js";
import { writePages } from "./pages.js";
import { checkChange } from "./rules.js";
import type { NodeType, WikiChange, WikiEvent } from "./schema.js";

export interface WikiOptions {
  clock?: Clock;
  /** For a branch of a run: writes are seen through this handle alone, and never stored. */
  scratch?: boolean;
  /** With `scratch`: the wiki as it was at this time. */
  before?: string;
}

/** A worker has one wiki. A validator has one for each of its workers. */
export const wikiDir = (stateDir: string, worker?: string): string =>
  worker === undefined ? join(stateDir, "wiki") : join(stateDir, "wikis", encodeURIComponent(worker));

export type Wiki = ReturnType<typeof openWiki>;

export function openWiki(dir: string, { clock = Date.now, scratch = false, before }: WikiOptions = {}) {
  const log = openLog(join(dir, "events.jsonl"));
  const state = createGraph();

  /** The present state, with whatever was appended since the last look. */
  function graph(): Graph {
    for (const event of log.readNew()) if (!before || event.at < before) state.apply(event);
    return state;
  }

  /** Writes all of a change or none, and counts what was new. A repeat appends nothing. */
  function record(by: string, change: WikiChange): { nodes: number; edges: number } {
    const event: WikiEvent = { format: 1, at: isoTime(clock()), by, ...checkChange(graph(), change) };
    const touched = new Set([
      ...event.nodes.map(({ id }) => id),
      ...event.edges.flatMap(({ from, to }) => [from, to]),
    ]);
    if (scratch) state.apply(event);
    else if (touched.size > 0) {
      log.append(event);
      writePages(dir, graph(), touched);
    }
    return { nodes: event.nodes.length, edges: event.edges.length };
  }

  /** Writes every page again. */
  function rebuild(): void {
    const ids = graph()
      .nodes()
      .map(({ id }) => id);
    writePages(dir, state, ids);
  }

  return { graph, record, rebuild };
}

export function requireNode(graph: Graph, id: string): WikiNode {
  const node = graph.node(id);
  if (node) return node;
  const known = graph.nodes().map((other) => other.id);
  const hint = known.length > 0 ? didYouMean(id, known) : "The wiki is still empty.";
  throw new Refusal("not_found", `The wiki has no ${id}.`, hint);
}

export interface WikiSearch {
  /** Every word must be in the node's id, title or text. */
  query?: string;
  type?: NodeType;
  state?: string;
}

export type Found = { id: string; title: string; state: string | null };

/** Newest first. */
export function searchNodes(graph: Graph, { query = "", type, state }: WikiSearch): Found[] {
  const words = query.toLowerCase().split(/\s+/);
  const matches = ({ id, title, text = "", thesis = "" }: WikiNode): boolean => {
    const all = `${id} ${title} ${text} ${thesis}`.toLowerCase();
    return words.every((word) => all.includes(word));
  };
  return graph
    .nodes(type)
    .filter((node) => matches(node) && (!state || [node.status, stateOf(graph, node)].includes(state)))
    .map((node) => ({ id: node.id, title: node.title, state: stateOf(graph, node) ?? null }))
    .reverse();
}
