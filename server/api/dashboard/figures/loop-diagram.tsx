import type { VNode } from "preact";
import type { Diagram } from "../../../loops/index.js";
import { truncate } from "../../../support/text.js";

export const PERFORMERS = {
  "Claude Code": "busy",
  "built in": "soft",
  command: "good",
  "owner stop": "warn",
};

export type DiagramNode = Diagram["nodes"][number] & { performer: keyof typeof PERFORMERS };

const BOX = { left: 120, width: 170, height: 30, pitch: 48 };
const WIDTH = 380;

/** Roles from top to bottom. Skips bend to the right, and repeats to the left. */
export function LoopDiagram({ nodes, edges }: { nodes: DiagramNode[]; edges: Diagram["edges"] }): VNode {
  const rowOf = (role: string | null): number => nodes.findIndex((node) => node.role === role);
  const top = (row: number): number => 14 + row * BOX.pitch;
  const middle = (row: number): number => top(row) + BOX.height / 2;

  function wire(from: number, to: number): string {
    if (to === from + 1) return `M${BOX.left + BOX.width / 2} ${top(from) + BOX.height}V${top(to) - 1}`;
    const [edge, outwards] = to > from ? [BOX.left + BOX.width + 1, 1] : [BOX.left - 1, -1];
    const bend = edge + outwards * Math.min(18 + 11 * Math.abs(to - from), 110);
    return `M${edge} ${middle(from) + 6}C${bend} ${middle(from) + 6} ${bend} ${middle(to) - 6} ${edge} ${middle(to) - 6}`;
  }

  return (
    <div>
      <svg
        viewBox={`0 0 ${WIDTH} ${top(nodes.length)}`}
        width={WIDTH}
        role="img"
        aria-label="The roles, and the ways between them"
      >
        <marker
          id="arrow"
          class="soft"
          viewBox="0 0 6 6"
          refX="5"
          refY="3"
          markerWidth="5"
          markerHeight="5"
          orient="auto"
        >
          <path d="M0 0L6 3L0 6z" />
        </marker>
        {edges.map(({ from, to }) => (
          <path
            class={`wire soft ${rowOf(to) > rowOf(from) ? "" : "dashed"}`}
            d={wire(rowOf(from), rowOf(to))}
            marker-end="url(#arrow)"
          >
            <title>{`${from ?? "start"} → ${to}`}</title>
          </path>
        ))}
        {nodes.map(({ role, phase, performer }, row) => (
          <g class={PERFORMERS[performer]}>
            <title>{`${role}: ${performer}`}</title>
            {phase !== nodes[row - 1]?.phase && (
              <text class="soft" y={middle(row) + 4}>
                {truncate(phase ?? "", 14)}
              </text>
            )}
            <rect
              class="box"
              x={BOX.left}
              y={top(row)}
              width={BOX.width}
              height={BOX.height}
              rx={performer === "owner stop" ? 15 : 6}
            />
            <text class="name" x={BOX.left + BOX.width / 2} y={middle(row) + 4} text-anchor="middle">
              {truncate(role, 24)}
            </text>
          </g>
        ))}
      </svg>
      <small class="row">
        {[...new Set(nodes.map(({ performer }) => performer))].map((performer) => (
          <span class={PERFORMERS[performer]}>■ {performer}</span>
        ))}
      </small>
    </div>
  );
}
