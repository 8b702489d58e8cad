import type { VNode } from "preact";
import { isRetired } from "../../../../benchmark-store/layer.js";
import { requireLayer } from "../../../benchmark/benchmark.js";
import type { Layer } from "../../../benchmark/types.js";
import { shortDigest } from "../../../support/digest.js";
import { pageList } from "../../../support/paging.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { SourceLink, withQuery } from "../links.js";
import { type ListRequest, NextPage, type SortKeys, sorted, sortingHeader } from "../lists.js";
import {
  Badge,
  Card,
  Facts,
  Heading,
  More,
  PAGE_ROWS,
  Prose,
  pathTo,
  Table,
  timeOf,
  whole,
} from "../parts.js";
import { TestTable } from "./tests.js";

const Origin = ({ app, layer: { submission_id } }: { app: App; layer: Layer }): VNode =>
  submission_id ? <SourceLink app={app} id={submission_id} /> : <>the owner</>;

const activeOf = ({ active, tests }: Layer): string => `${whole(active)} of ${whole(tests)}`;

const Answers = ({ layer }: { layer: Layer }): VNode => (
  <Badge state={layer.labelled_by === "model" ? "model-labelled" : `by the ${layer.labelled_by}`} />
);

const SORT_KEYS: SortKeys<Layer & { position: number }> = {
  Layer: ({ id }) => id,
  "Active tests": ({ active }) => active,
  From: ({ submission_id }) => submission_id,
  Answers: ({ labelled_by }) => labelled_by,
  // Two layers can be added at the same time.
  Added: ({ position }) => position,
};

export async function layersPage(app: App, request: ListRequest): Promise<Page> {
  const { benchmark } = app;
  const blocked = benchmark.blocked();
  const snapshot = blocked ? undefined : await benchmark.snapshot();
  const verifiedAt = benchmark.verifiedAt();
  const path = pathTo("layers");
  const newestFirst = snapshot?.layers.map((layer, position) => ({ ...layer, position })).reverse() ?? [];
  const { items, next_cursor } = pageList(sorted(newestFirst, SORT_KEYS, request), {
    cursor: request.cursor,
    limit: PAGE_ROWS,
  });
  const rows = items.map((layer) => ({
    Layer: <a href={pathTo("layers", layer.id)}>{layer.id}</a>,
    "Active tests": isRetired(layer) ? <Badge state="retired" /> : activeOf(layer),
    From: <Origin app={app} layer={layer} />,
    Answers: <Answers layer={layer} />,
    Added: <span class="soft">{timeOf(layer.created_at)}</span>,
    Problem: <Prose text={layer.problem} />,
  }));

  const body = (
    <>
      <Heading title="Layers" />
      {blocked && <p class="notice bad">{blocked}</p>}
      <section>
        <Facts
          of={{
            Verification: <Badge state={blocked ? "blocked" : "passed"} />,
            "Last passed": verifiedAt && timeOf(verifiedAt),
            Head: snapshot && <code>{shortDigest(snapshot.commit)}</code>,
          }}
        />
      </section>
      <section>
        <Table
          rows={rows}
          header={sortingHeader(path, request, Object.keys(SORT_KEYS))}
          empty="They cannot be read while the service is blocked."
        />
        <NextPage path={path} request={request} cursor={next_cursor} />
      </section>
    </>
  );
  return { title: "Layers", body };
}

export async function layerPage(
  app: App,
  { id = "", cursor = 0 }: { id?: string; cursor?: number },
): Promise<Page> {
  const snapshot = await app.benchmark.snapshot();
  const layer = requireLayer(snapshot, id);
  const end = cursor + PAGE_ROWS;
  const found = (await snapshot.slice(layer, cursor, end)).map((test) => ({ test }));

  const body = (
    <>
      <Heading title={layer.id}>
        <span class="soft">{layer.problem}</span>
      </Heading>
      {layer.retirements.map(({ tests, created_at, reason }) => (
        <p class="notice warn">
          {tests ? `Tests ${tests.join(", ")}` : "The whole layer"} retired on {timeOf(created_at)}: {reason}
        </p>
      ))}
      <section>
        <Facts
          of={{
            "Active tests": activeOf(layer),
            From: <Origin app={app} layer={layer} />,
            Answers: <Answers layer={layer} />,
            Commit: <code>{shortDigest(layer.commit)}</code>,
          }}
        />
        <p>{layer.method}</p>
      </section>
      <Card title="Tests" aside={<a href={withQuery(pathTo("tests"), { layer: id })}>search</a>}>
        <TestTable app={app} snapshot={snapshot} found={found} />
        <More path={pathTo("layers", id)} cursor={end < layer.tests ? end : null} />
      </Card>
    </>
  );
  return { title: layer.id, body };
}
