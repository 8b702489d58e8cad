/** The part of a submission's page that comes from its measurement. */
import type { VNode } from "preact";
import { BASE_LAYER } from "../../../../benchmark-store/test.js";
import type { Layer } from "../../../benchmark/types.js";
import type { Summary, Tally } from "../../../measure/results/schemas.js";
import { plural } from "../../../support/text.js";
import { isSuite } from "../../../task/settings/runner.js";
import type { App } from "../../context.js";
import { resultPage } from "../../operations/results.js";
import { Difference } from "../figures/difference.js";
import { Badge, Card, Facts, Fold, More, Passed, Prose, pathTo, Table } from "../parts.js";

const FAILURES_SHOWN = 10;
const GROUPS_SHOWN = 50;

export async function resultCards(app: App, id: string, cursor?: number): Promise<VNode | null> {
  const { layers } = await app.benchmark.snapshot();
  const summary = await app.results.summary(id, layers);
  if (summary.tests.total === 0) return null;
  const failing = await resultPage(app, id, { failing: true, cursor, limit: FAILURES_SHOWN });
  const means = summary.metrics.map(({ name, mean, count }) => [
    `Mean ${name}${count < summary.tests.total ? `, over ${plural(count, "test")}` : ""}`,
    Number(mean.toPrecision(4)),
  ]);

  return (
    <>
      <Card title="Results" aside={<span class="soft">on the tests that are active today</span>}>
        <Facts of={{ ...passRates(id, summary, layers), ...Object.fromEntries(means) }} />
      </Card>
      <div class="columns">
        <Card title="By layer">
          <Groups
            heading="Layer"
            groups={summary.layers}
            name={({ layer }) => <a href={pathTo("layers", layer)}>{layer}</a>}
          />
        </Card>
        <Card title="By topic">
          <Groups
            heading="Topic"
            groups={summary.topics}
            name={({ topic }) => <Prose text={topic ?? "(none)"} most={80} />}
          />
        </Card>
      </div>
      <Card id="failing" title="Failing tests" aside={<span class="soft">{summary.tests.failed}</span>}>
        {failing.results.map(
          ({ layer, position, id: test, topic, outcome, input, expected, output, stderr }, at) => (
            <Fold
              id={`test-${layer}-${position}`}
              open={at < 3}
              title={[
                <code>{`${layer}:${test} `}</code>,
                <Badge state={outcome} tone="bad" />,
                <span class="soft"> {topic}</span>,
              ]}
            >
              {isSuite(app.project.sheet.benchmark) ? (
                output && <pre>{output}</pre>
              ) : (
                <Difference input={input} expected={expected} actual={output} />
              )}
              {stderr && <pre class="soft">{stderr}</pre>}
            </Fold>
          ),
        )}
        <More path={pathTo("submissions", id)} cursor={failing.next_cursor} anchor="#failing" />
      </Card>
    </>
  );
}

/** Work that was fitted to the base layer does worse on the tests that other submissions gave rise to. */
function passRates(id: string, summary: Summary, layers: readonly Layer[]): Record<string, string> {
  const fromOthers = new Set(
    layers.filter(({ submission_id }) => submission_id && submission_id !== id).map((layer) => layer.id),
  );
  function rateOn(counts: (layer: string) => boolean): string {
    const sum = (key: "passed" | "total"): number =>
      summary.layers.reduce((total, tally) => total + (counts(tally.layer) ? tally[key] : 0), 0);
    return sum("total")
      ? `${((100 * sum("passed")) / sum("total")).toFixed(1)}% of ${sum("total")}`
      : "no tests";
  }
  return {
    "Pass rate, base layer": rateOn((layer) => layer === BASE_LAYER),
    "Pass rate, layers from other submissions": rateOn((layer) => fromOthers.has(layer)),
  };
}

/** The groups with the most failures. */
function Groups<Group extends Tally>({
  heading,
  groups,
  name,
}: {
  heading: string;
  groups: Group[];
  name: (group: Group) => VNode;
}): VNode {
  const rows = groups
    .toSorted((a, b) => b.failed - a.failed)
    .slice(0, GROUPS_SHOWN)
    .map((group) => ({
      [heading]: name(group),
      Passed: <Passed counts={group} />,
      Failures: Object.entries(group.outcomes)
        .filter(([outcome, count]) => outcome !== "passed" && count > 0)
        .map(([outcome, count]) => `${count} ${outcome}`)
        .join(", "),
    }));
  return (
    <>
      <Table rows={rows} />
      {groups.length > rows.length && (
        <p class="soft">And {groups.length - rows.length} more that fail no more often.</p>
      )}
    </>
  );
}
