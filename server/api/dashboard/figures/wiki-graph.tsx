import type { VNode } from "preact";
import { truncate } from "../../../support/text.js";
import { type Graph, stateOf } from "../../../wiki/graph.js";
import type { NodeType } from "../../../wiki/schema.js";
import { toneOf } from "../parts.js";

/** In this order most edges join neighbours. */
const COLUMNS: NodeType[] = ["survey", "idea", "exp", "problem", "claim"];
const NEWEST_SHOWN = 20;
const BOX = { width: 200, height: 26, across: 270, down: 34 };

/** The newest nodes of each type as a column, with the edges between them. */
export function WikiGraph({ graph }: { graph: Graph }): VNode {
  const columns = COLUMNS.map((type) => ({ type, nodes: graph.nodes(type).slice(-NEWEST_SHOWN) })).filter(
    ({ nodes }) => nodes.length,
  );
  const placed = columns.flatMap(({ nodes }, column) =>
    nodes.map((node, row) => ({ node, x: 1 + column * BOX.across, y: 24 + row * BOX.down })),
  );
  const places = new Map(placed.map((place) => [place.node.id, place]));

  const wires = graph.edges().flatMap(({ from, type, to }) => {
    const ends = [places.get(from), places.get(to)].filter((place) => place !== undefined);
    const [left, right] = ends.sort((a, b) => a.x - b.x);
    if (!left || !right) return [];
    const [x1, y1, y2] = [left.x + BOX.width, left.y + BOX.height / 2, right.y + BOX.height / 2];
    const [x2, pull] = left.x === right.x ? [x1, 30] : [right.x, -35];
    const tone = /solves|supports/.test(type)
      ? "good"
      : /reproduces|invalidates|refutes/.test(type)
        ? "bad"
        : "soft";
    return (
      <path
        class={`wire ${tone}`}
        opacity=".6"
        d={`M${x1} ${y1}C${x1 + 35} ${y1} ${x2 + pull} ${y2} ${x2} ${y2}`}
      >
        <title>{`${from} ${type} ${to}`}</title>
      </path>
    );
  });

  return (
    <div class="scroll">
      <svg
        width={columns.length * BOX.across - 30}
        height={Math.max(0, ...placed.map(({ y }) => y)) + BOX.down}
        role="img"
        aria-label="The wiki's graph"
      >
        {columns.map(({ type }, column) => (
          <text class="soft" x={column * BOX.across} y="12">
            {type === "exp" ? "experiment" : type}s
          </text>
        ))}
        {wires}
        {placed.map(({ node, x, y }) => {
          const state = stateOf(graph, node);
          return (
            <g class={state === "open" ? "warn" : toneOf(state)}>
              <title>{`${node.id} (${state ?? node.type}): ${node.title}`}</title>
              <rect class="box" x={x} y={y} width={BOX.width} height={BOX.height} rx="6" />
              <text class="name" x={x + 8} y={y + 17}>
                {truncate(node.title, 27)}
              </text>
            </g>
          );
        })}
      </svg>
    </div>
  );
}
