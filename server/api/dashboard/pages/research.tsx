/** What a worker's loop page shows beyond its loops. */
import type { VNode } from "preact";
import type { Graph } from "../../../wiki/graph.js";
import { Chart } from "../figures/chart.js";
import { WikiGraph } from "../figures/wiki-graph.js";
import { Badge, Card, Prose, Table } from "../parts.js";

export interface ResearchCard {
  run_id: string;
  name: string | null;
  status: string;
  parent_run: { run_id?: string | null };
}

const RESULTS_CHARTED = 60;

/** `chain` is the research runs, newest first. */
export function researchCards(graph: Graph, chain: ResearchCard[]): VNode {
  const results = graph
    .nodes("exp")
    .flatMap(({ submission_id: label, metrics: { passed, total } = {} }) =>
      label && passed !== undefined && total !== undefined ? { label, passed, total } : [],
    )
    .slice(-RESULTS_CHARTED);
  const series = (["passed", "total"] as const).map((name) => ({
    name,
    points: results.map((result) => ({
      label: result.label,
      value: result[name],
      detail: `${result.passed} of ${result.total}`,
    })),
  }));
  const rows = chain.map(({ run_id, name, status, parent_run }) => ({
    Run: <code>{run_id}</code>,
    Name: <Prose text={name ?? ""} />,
    Status: <Badge state={status} />,
    "Starts from": <code>{parent_run.run_id}</code>,
  }));
  return (
    <>
      {(results.length > 0 || rows.length > 0) && (
        <div class="columns">
          <Card title="Results">
            <Chart
              title="Tests passed and in all"
              labels={results.map(({ label }) => label)}
              series={series}
            />
          </Card>
          <Card title="Research runs">
            <Table rows={rows} empty="None: rounds become research runs when they are supervised." />
          </Card>
        </div>
      )}
      {graph.nodes().length > 0 && (
        <Card title="Wiki">
          <WikiGraph graph={graph} />
        </Card>
      )}
    </>
  );
}
