import { isoTime } from "../../../server/support/clock.js";
import { queryPack } from "../../../server/wiki/pack.js";
import { rankIdeas } from "../../../server/wiki/rank.js";
import type { Edge, NodeFields, WikiEvent } from "../../../server/wiki/schema.js";
import { openWiki } from "../../../server/wiki/wiki.js";
import { type Row, timed, underMs } from "../row.js";

const text = "A paragraph of the kind that a role writes. ".repeat(8);

/** Five events: a problem, three ideas of which one has a parent, and the experiment on the first. */
function round(at: number): WikiEvent[] {
  const event = (node: NodeFields, ...edges: Edge[]): WikiEvent => ({
    format: 1,
    at: isoTime(at),
    by: "worker-memory",
    nodes: [{ title: `About ${node.id}`, text, ...node }],
    edges,
  });
  const [problem, exp, tried] = [`problem:${at}`, `exp:${at}`, `idea:${at}-1`];
  const idea = (slot: number, ...edges: Edge[]): WikiEvent => {
    const id = `idea:${at}-${slot}`;
    const scores = { potential: (at % 10) / 10, feasibility: 1 / slot };
    return event({ id, ...scores }, { from: id, type: "addresses", to: problem }, ...edges);
  };
  return [
    event({ id: problem }),
    idea(1),
    idea(2, { from: `idea:${at}-2`, type: "variant_of", to: `idea:${at >> 3}-1` }),
    idea(3),
    event(
      { id: exp },
      { from: tried, type: "tested_by", to: exp },
      { from: exp, type: at % 2 ? "supports" : "invalidates", to: tried },
      { from: exp, type: at % 2 ? "solves" : "reproduces", to: problem },
    ),
  ];
}

export const wikiRow: Row = {
  name: "wiki",
  work: "reading a wiki of 10,000 events from disk, then its query pack and ranking",
  target: underMs(200),
  async prepare(lab) {
    const events = Array.from({ length: 2000 }, (_, at) => round(at)).flat();
    const dir = lab.folder({ "events.jsonl": events.map((event) => `${JSON.stringify(event)}\n`).join("") });
    const packAndRank = async (): Promise<unknown> => {
      const graph = openWiki(dir).graph();
      return [queryPack(graph), rankIdeas(graph)];
    };
    return { ours: () => timed(packAndRank) };
  },
};
