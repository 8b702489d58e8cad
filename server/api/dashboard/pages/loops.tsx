/** The loop page, for either side. It shows no step's content and no failure's message, so it holds no hidden test. */
import { setImmediate } from "node:timers/promises";
import type { VNode } from "preact";
import type { Diagram, Journal, Library } from "../../../loops/index.js";
import {
  checkLoop,
  diagramOf,
  failuresByDay,
  type LoopSummary,
  readScript,
  summariesOf,
} from "../../../loops/runtime.js";
import { isAsShipped } from "../../../review/runs.js";
import { sha256 } from "../../../support/digest.js";
import { messageOf } from "../../../support/refusal.js";
import { dollars } from "../../../support/text.js";
import type { Page } from "../document.js";
import { type DiagramNode, LoopDiagram } from "../figures/loop-diagram.js";
import { Badge, Card, Fold, Heading, Prose, pathTo, Table, timeOf } from "../parts.js";

export interface LoopSources {
  library: Library;
  journal: Journal;
  now: number;
  /** The values that the sheet gives, by loop. */
  params: Record<string, Record<string, unknown>>;
  /** Whether runs have pages of their own to link to. */
  linksRuns?: boolean;
  /** Only this loop. */
  only?: string;
  /** Whether to answer at once, and leave the diagrams that are not drawn yet to a later refresh. */
  drawsLater?: boolean;
}

interface Drawn {
  defects: { kind: string; message: string }[];
  nodes: DiagramNode[];
  edges: Diagram["edges"];
}

const RUNS_SHOWN = 8;
const FAILURE_DAYS = 14;
const LIBRARIES_KEPT = 8;

interface Drawings {
  /** By loop. */
  drawn: Map<string, Drawn>;
  finished: Promise<void>;
}

/** Checking and drawing run each script many times, so they are done once for the same files. */
const kept = new Map<string, Drawings>();

function drawingsOf(library: Library, loops: string[]): Drawings {
  const key = sha256(`${loops.join()} ${library.snapshot}`);
  const drawn = new Map<string, Drawn>();
  async function drawAll(): Promise<void> {
    for (const loop of loops) {
      await setImmediate();
      drawn.set(loop, await draw(library, loop).catch(undrawable));
    }
  }
  const drawings = kept.get(key) ?? { drawn, finished: drawAll() };
  kept.set(key, drawings);
  for (const oldest of [...kept.keys()].slice(0, -LIBRARIES_KEPT)) kept.delete(oldest);
  return drawings;
}

const undrawable = (error: unknown): Drawn => ({
  defects: [{ kind: "error", message: messageOf(error) }],
  nodes: [],
  edges: [],
});

export async function loopsPage(sources: LoopSources): Promise<Page> {
  const { library, only } = sources;
  if (only) library.text("loop", only);
  const inUse = ({ name }: LoopSummary): number => Number(name in sources.params);
  const loops = summariesOf(library)
    .filter(({ name }) => !only || name === only)
    .sort((a, b) => inUse(b) - inUse(a));
  const { drawn, finished } = drawingsOf(
    library,
    loops.map(({ name }) => name),
  );
  if (!sources.drawsLater) await finished;
  const cards = loops.map((loop) => <LoopCard loop={loop} drawn={drawn.get(loop.name)} sources={sources} />);
  return { title: "Loops", live: true, body: [<Heading title="Loops" />, cards] };
}

async function draw(library: Library, loop: string): Promise<Drawn> {
  const defects = isAsShipped(library, loop) ? [] : (await checkLoop(library, loop)).defects;
  if (defects.some(({ kind }) => kind !== "stale")) return { defects, nodes: [], edges: [] };

  const { nodes, edges } = await diagramOf(library, loop);
  const { phases } = readScript(library, loop).meta;
  // A child loop has phases of its own, so its roles follow the role that leads to them.
  const places = new Map<string | null | undefined, number>();
  for (const { role, phase, loop: within } of nodes) {
    const before = places.get(edges.find(({ to }) => to === role)?.from) ?? -1;
    places.set(
      role,
      within === loop ? phases.findIndex(({ title }) => title === phase) : Math.floor(before) + 0.5,
    );
  }
  const placeOf = ({ role }: Diagram["nodes"][number]): number => places.get(role) ?? 0;
  function performerOf(role: string): DiagramNode["performer"] {
    const { asks_owner, built_in, command } = library.role(role);
    return asks_owner ? "owner stop" : built_in ? "built in" : command ? "command" : "Claude Code";
  }
  const inOrder = nodes.toSorted((a, b) => placeOf(a) - placeOf(b));
  return { defects, edges, nodes: inOrder.map((node) => ({ ...node, performer: performerOf(node.role) })) };
}

function LoopCard({
  loop,
  drawn,
  sources,
}: {
  loop: LoopSummary;
  drawn?: Drawn;
  sources: LoopSources;
}): VNode {
  const { library, journal, now, params, linksRuns } = sources;
  const { name } = loop;
  const parameters = loop.parameters.map((parameter) => ({
    Name: <code>{parameter.name}</code>,
    Value: JSON.stringify(params[name]?.[parameter.name] ?? parameter.default),
    Default: <span class="soft">{JSON.stringify(parameter.default)}</span>,
    Meaning: <Prose text={parameter.description} />,
  }));
  const runs = journal.list({ loop: name, limit: RUNS_SHOWN }).items.map((run) => ({
    Run: linksRuns ? <a href={pathTo("runs", run.id)}>{run.id}</a> : run.id,
    Status: [<Badge state={run.status} />, <span class="soft"> {run.failure?.kind}</span>],
    Started: <span class="soft">{timeOf(run.started_at)}</span>,
    Cost: dollars(run.usage.cost_usd),
  }));
  const failures = failuresByDay(journal, { loop: name, days: FAILURE_DAYS }, now).map(
    ({ day, kind, count }) => ({ Day: day, Kind: kind, Runs: count }),
  );

  const aside = [
    <Badge state={drawn ? (drawn.defects.length === 0 ? "ok" : "defects") : "checking"} />,
    name in params && <Badge state="in use" tone="busy" />,
  ];
  return (
    <Card title={name} aside={aside}>
      <p class="soft">{loop.description}</p>
      {drawn?.defects.map(({ kind, message }) => (
        <p class="notice bad">{`${kind}: ${message}`}</p>
      ))}
      <div class="beside">
        {drawn ? <LoopDiagram nodes={drawn.nodes} edges={drawn.edges} /> : <p class="soft">Drawing…</p>}
        <div class="stack">
          <h3>Parameters</h3>
          <Table rows={parameters} empty="It has none." />
          <h3>Recent runs</h3>
          <Table rows={runs} />
          {failures.length > 0 && [
            <h3>Failures in the last {FAILURE_DAYS} days</h3>,
            <Table rows={failures} />,
          ]}
          <Fold id={`roles-${name}`} title="Roles">
            <Table
              rows={(drawn?.nodes ?? []).map(({ role, performer }) => ({
                Role: role,
                By: library.role(role).model ?? performer,
                Does: <Prose text={library.role(role).description} />,
              }))}
            />
          </Fold>
        </div>
      </div>
    </Card>
  );
}
