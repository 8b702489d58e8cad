/** Two submissions side by side: what the later one fixed, and what it broke. */
import type { VNode } from "preact";
import { countActive } from "../../../../benchmark-store/layer.js";
import { testName } from "../../../../benchmark-store/snapshot.js";
import type { ResultChange } from "../../../measure/results/changes.js";
import type { StoredResult } from "../../../measure/results/schemas.js";
import { pageList } from "../../../support/paging.js";
import { plural, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { TestLink, testPath } from "../links.js";
import { Card, Heading, More, PAGE_ROWS, pathTo, Table, whole } from "../parts.js";
import { changedFiles } from "./files.js";
import { SubmissionTable } from "./submissions.js";
import { OutcomeBadge, TopicLink } from "./tests.js";

const TOPICS_SHOWN = 8;

export async function comparePage(
  app: App,
  { id = "", with: other = "", cursor }: { id?: string; with?: string; cursor?: number },
): Promise<Page> {
  const [before, after] = [app.submissions.get(other), app.submissions.get(id)];
  const { layers } = await app.benchmark.snapshot();
  const { shared, fixed, broken } = await app.results.changes(other, id, layers);

  const outcomeIn = (submission: string, result: StoredResult): VNode => (
    <a href={testPath(testName(result), { submission })}>
      <OutcomeBadge outcome={result.outcome} />
    </a>
  );
  function card(title: string, changes: ResultChange[]): VNode {
    const { items, next_cursor } = pageList(changes, { cursor, limit: PAGE_ROWS });
    const rows = items.map((change) => ({
      Test: <TestLink name={testName(change.after)} />,
      [`In ${other}`]: outcomeIn(other, change.before),
      [`In ${id}`]: outcomeIn(id, change.after),
      ...(change.after.topic && { Topic: <TopicLink topic={change.after.topic} /> }),
    }));
    return (
      <Card
        id={title.toLowerCase()}
        title={title}
        aside={<span class="soft">{plural(changes.length, "test")}</span>}
      >
        <ByTopic changes={changes} />
        <Table rows={rows} empty={changes.length > 0 ? "No more." : "None."} />
        <More path={pathTo("submissions", id, "compare")} cursor={next_cursor} query={{ with: other }} />
      </Card>
    );
  }

  const title = `From ${other} to ${id}`;
  const body = (
    <>
      <Heading title={title}>
        <span class="soft">
          both were run on {whole(shared)} of {plural(countActive(layers), "active test")}
        </span>
      </Heading>
      <section>
        <SubmissionTable app={app} submissions={[before, after]} />
      </section>
      <Card id="files" title="Files that differ">
        {await changedFiles(app, other, id)}
      </Card>
      <div class="columns">
        {card("Fixed", fixed)}
        {card("Broken", broken)}
      </div>
    </>
  );
  return { title, body };
}

/** The topics with the most changes. */
function ByTopic({ changes }: { changes: ResultChange[] }): VNode | null {
  const counts = new Map<string, number>();
  for (const {
    after: { topic },
  } of changes)
    if (topic) counts.set(topic, (counts.get(topic) ?? 0) + 1);
  const most = [...counts].sort(([, a], [, b]) => b - a).slice(0, TOPICS_SHOWN);
  if (most.length === 0) return null;
  return (
    <div class="row">
      {most.map(([topic, count]) => (
        <span class="badge soft">{`${truncate(topic, 24)}: ${whole(count)}`}</span>
      ))}
    </div>
  );
}

/** It offers the same worker's tested submission before this one, if that is recent. */
export function CompareForm({ app, id, worker }: { app: App; id: string; worker: string }): VNode {
  const tested = app.submissions
    .list({ worker, status: "tested", limit: 100 })
    .items.map((each) => each.submission_id);
  return (
    <form class="row" action={pathTo("submissions", id, "compare")}>
      <label for="with">Compare with</label>
      <input
        id="with"
        name="with"
        size={8}
        placeholder="its id"
        value={tested[tested.indexOf(id) + 1]}
        required
      />
      <button type="submit">Compare</button>
    </form>
  );
}
