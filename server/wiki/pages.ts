/** The Markdown beside the event log. It is generated, so deleting or editing it loses nothing. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Graph, stateOf, type WikiNode } from "./graph.js";
import { queryPack } from "./pack.js";
import { NODE_TYPES, type NodeType, typeOf } from "./schema.js";

const FOLDERS: Record<NodeType, string> = {
  survey: "surveys",
  idea: "ideas",
  exp: "experiments",
  claim: "claims",
  problem: "problems",
};

const pathOf = (id: string): string => `${FOLDERS[typeOf(id)]}/${id.slice(id.indexOf(":") + 1)}.md`;

/** Escapes a node's text, so that no viewer takes it for a link, an image or HTML. */
const asText = (text: string): string => text.replace(/[\\[\]<]/g, "\\$&");

const asLine = (text: string): string => asText(text).replace(/\s+/g, " ");

export function pageOf(graph: Graph, node: WikiNode): string {
  const { id, title, text, type: _type, regressed: _regressed, ...fields } = node;
  const facts = Object.entries({ id, ...fields, state: stateOf(graph, node) })
    .filter(([field, value]) => value !== undefined && !["status", "outcome", "result"].includes(field))
    .map(
      ([field, value]) => `- ${field}: ${asLine(typeof value === "string" ? value : JSON.stringify(value))}`,
    );
  const named = (end: string): string => (end === id ? "this" : `[${end}](../${pathOf(end)})`);
  const edges = graph.edgesAt(id).map(({ from, type, to }) => `- ${named(from)} ${type} ${named(to)}`);
  const parts = [`# ${asLine(title)}`, facts.join("\n"), asText(text ?? "")];
  if (edges.length > 0) parts.push("## Edges", edges.join("\n"));
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

function indexOf(graph: Graph): string {
  const entry = (node: WikiNode): string => {
    const state = stateOf(graph, node);
    return `- [${node.id}](${pathOf(node.id)}) ${asLine(node.title)}${state ? ` (${asLine(state)})` : ""}\n`;
  };
  const sections = NODE_TYPES.map(
    (type) => `\n## ${FOLDERS[type]}\n\n${graph.nodes(type).map(entry).join("")}`,
  );
  return `# Wiki\n\nGenerated from events.jsonl.\n${sections.join("")}`;
}

/** Writes the pages of the nodes named, and the three files that cover them all. */
export function writePages(dir: string, graph: Graph, ids: Iterable<string>): void {
  function write(path: string, content: string): void {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  for (const id of ids) {
    const node = graph.node(id);
    if (node) write(pathOf(id), pageOf(graph, node));
  }
  write("index.md", indexOf(graph));
  write("query_pack.md", `${asText(queryPack(graph))}\n`);
  write(
    "graph/edges.jsonl",
    graph
      .edges()
      .map((edge) => `${JSON.stringify(edge)}\n`)
      .join(""),
  );
}
