/** The part of a submission's page that comes from its measurement. */
import type { VNode } from "preact";
import { testName } from "../../../../benchmark-store/snapshot.js";
import { BASE_LAYER, type LayerTest } from "../../../../benchmark-store/test.js";
import type { Layer, Snapshot } from "../../../benchmark/types.js";
import { OUTCOMES, type Outcome } from "../../../measure/outcome.js";
import type { Summary, Tally } from "../../../measure/results/schemas.js";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import { isFinal } from "../../../submissions/status.js";
import { plural } from "../../../support/text.js";
import type { App } from "../../context.js";
import { keyOf } from "../../operations/results.js";
import { Failure } from "../figures/failure.js";
import { showsPasses } from "../figures/result.js";
import { queryOf, taskOption, testPath, withQuery } from "../links.js";
import { Card, Facts, Fold, figure, More, Passed, pathTo, percent, Table, timeOf, whole } from "../parts.js";
import { testsOf } from "../test-search.js";
import { OutcomeBadge, TopicLink } from "./tests.js";

const FAILURES_SHOWN = 10;
const GROUPS_SHOWN = 50;

/** A submission's review, or its latest rejudge. */
type Shown = { submission: string; rejudged?: string };

const measurementOf = ({ submission, rejudged }: Shown): string =>
  keyOf({ id: submission, rejudged: Boolean(rejudged) });

export async function resultCards(
  app: App,
  submission: SubmissionRecord,
  { cursor, rejudged }: { cursor?: number; rejudged?: string },
): Promise<VNode | null> {
  const blocked = app.benchmark.blocked();
  if (blocked)
    return <p class="notice bad">Results by test cannot be read while the service is blocked: {blocked}</p>;
  const { submission_id: id, status, voided } = submission;
  const shown = { submission: id, rejudged };
  const snapshot = await app.benchmark.snapshot();
  const summary = await app.results.summary(measurementOf(shown), snapshot.layers);
  const rejudge = <Rejudge app={app} shown={shown} />;
  if (summary.tests.total === 0) return rejudge;
  const counts = !voided && (status === "tested" || Boolean(rejudged && status === "unusable"));
  const isUngraded = !showsPasses(app.project.sheet.benchmark);
  const rates = isUngraded
    ? { "Answers that can be scored": <Passed counts={summary.tests} /> }
    : passRates(id, summary, snapshot.layers);
  const metrics = summary.metrics.filter(({ name }) => name !== "correct");
  const means = metrics.map(({ name, mean, count }) => [
    `Mean ${name}${count < summary.tests.total ? `, over ${plural(count, "test")}` : ""}`,
    figure(mean, 4),
  ]);
  const active = summary.tests.total + summary.lacking;

  return (
    <>
      {rejudge}
      <Card
        id="results"
        title={rejudged ? "Results of the rejudge" : "Results"}
        aside={
          <span class="soft">
            on {summary.lacking > 0 ? `${whole(summary.tests.total)} of ` : ""}today's{" "}
            {plural(active, "active test")}
          </span>
        }
      >
        {counts ? (
          <Facts
            of={{ ...rates, Failures: failuresOf(summary.layers) || null, ...Object.fromEntries(means) }}
          />
        ) : (
          <p class="notice warn">{whyNotCounted(submission)}</p>
        )}
        {counts && status === "tested" && (
          <Unmeasured app={app} id={id} summary={summary} layers={snapshot.layers} />
        )}
        {counts && !isUngraded && <Breakdown summary={summary} shown={shown} />}
      </Card>
      {summary.tests.failed > 0 && (await failingCard(app, snapshot, shown, summary.tests.failed, cursor))}
    </>
  );
}

/** One layer, or no topics, would only repeat the totals. */
function Breakdown({ summary: { layers, topics }, shown }: { summary: Summary; shown: Shown }): VNode | null {
  const [hasLayers, hasTopics] = [layers.length > 1, topics.some(({ topic }) => topic)];
  if (!hasLayers && !hasTopics) return null;
  return (
    <div class="columns">
      {hasTopics && (
        <Groups
          heading="Topic"
          groups={topics}
          name={({ topic }) => (topic ? <TopicLink topic={topic} search={shown} /> : <>(none)</>)}
        />
      )}
      {hasLayers && (
        <Groups
          heading="Layer"
          groups={layers}
          name={({ layer }) => <a href={withQuery(pathTo("tests"), { layer, ...shown })}>{layer}</a>}
        />
      )}
    </div>
  );
}

function whyNotCounted({ status, voided }: SubmissionRecord): string {
  if (voided) return "What was measured does not count, since the result was voided.";
  return isFinal(status)
    ? `What was measured does not count, since the submission ended as “${status.replace("_", " for ")}”.`
    : "The review has not ended, so nothing here counts yet.";
}

function Rejudge({ app, shown: { submission: id, rejudged } }: { app: App; shown: Shown }): VNode | null {
  const [event] = app.audit.list({ type: "submission.rejudged", subject: id, limit: 1 }).items;
  if (!event) return null;
  const {
    passed = 0,
    total,
    score,
  } = event.details as { passed?: number; total?: number; score?: number | null };
  const other = withQuery(pathTo("submissions", id), { rejudged: rejudged ? undefined : "yes" });
  return (
    <Card
      id="rejudge"
      title="Latest rejudge"
      aside={<span class="soft">{timeOf(event.at)}; the published result stands</span>}
    >
      {total === undefined ? (
        <p>It could not be measured again.</p>
      ) : (
        <>
          <Facts
            of={{
              "All tests": <Passed counts={{ passed, total, failed: total - passed }} />,
              Score: figure(score),
            }}
          />
          <a href={`${other}#results`}>Show the results of the {rejudged ? "review" : "rejudge"}</a>
        </>
      )}
    </Card>
  );
}

function Unmeasured({
  app,
  id,
  summary,
  layers,
}: {
  app: App;
  id: string;
  summary: Summary;
  layers: readonly Layer[];
}): VNode | null {
  if (summary.lacking === 0) return null;
  const measured = new Map(summary.layers.map(({ layer, total }) => [layer, total]));
  const later = layers.filter((layer) => layer.active > (measured.get(layer.id) ?? 0));
  return (
    <p>
      It was not run on {plural(summary.lacking, "test")} of{" "}
      {later
        .slice(0, GROUPS_SHOWN)
        .map((layer, at) => [at > 0 && ", ", <a href={pathTo("layers", layer.id)}>{layer.id}</a>])}
      {later.length > GROUPS_SHOWN && " and more layers"}. To run them all:{" "}
      <code>{`holdout admin submissions rejudge ${id}${taskOption(app)}`}</code>
    </p>
  );
}

async function failingCard(
  app: App,
  snapshot: Snapshot,
  shown: Shown,
  failed: number,
  cursor?: number,
): Promise<VNode> {
  const measurement = measurementOf(shown);
  const { items, next_cursor } = await app.results.list(measurement, snapshot.layers, {
    failing: true,
    cursor,
    limit: FAILURES_SHOWN,
  });
  const tests = await testsOf(snapshot, items);
  const aside = [
    <span class="soft">{whole(failed)}</span>,
    <a href={withQuery(pathTo("tests"), { ...shown, outcome: "failed" })}>search and filter</a>,
  ];
  return (
    <Card id="failing" title="Failing tests" aside={aside}>
      <div class="folds">
        {items.map((result, at) => (
          <Fold
            id={`test-${result.layer}-${result.position}`}
            open={at < 3}
            title={[
              <code>{`${testName(result)} `}</code>,
              <OutcomeBadge outcome={result.outcome} />,
              <span class="soft"> {result.topic}</span>,
            ]}
          >
            <Failure app={app} measurement={measurement} test={tests[at] as LayerTest} result={result} />
            <small>
              <a href={testPath(testName(result))}>The whole test, and how others did</a>
            </small>
          </Fold>
        ))}
      </div>
      <More
        path={pathTo("submissions", shown.submission)}
        cursor={next_cursor}
        query={queryOf({ rejudged: shown.rejudged })}
        anchor="#failing"
      />
    </Card>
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
      ? `${percent({ passed: sum("passed"), total: sum("total") })} of ${whole(sum("total"))}`
      : "no tests";
  }
  return {
    "Pass rate, base layer": rateOn((layer) => layer === BASE_LAYER),
    ...(fromOthers.size > 0 && {
      "Pass rate, layers from other submissions": rateOn((layer) => fromOthers.has(layer)),
    }),
  };
}

function failuresOf(groups: Tally[]): string {
  const countOf = (outcome: Outcome): number =>
    groups.reduce((sum, { outcomes }) => sum + (outcomes[outcome] ?? 0), 0);
  return OUTCOMES.filter((outcome) => outcome !== "passed" && countOf(outcome) > 0)
    .map((outcome) => `${whole(countOf(outcome))} ${outcome}`)
    .join(", ");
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
      Failures: <span class="wrap">{failuresOf([group])}</span>,
    }));
  return (
    <div class="stack">
      <Table rows={rows} />
      {groups.length > rows.length && (
        <p class="soft">And {groups.length - rows.length} more that fail no more often.</p>
      )}
    </div>
  );
}
