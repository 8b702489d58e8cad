/** Links to tests and submissions. A test's id may be any text, so it travels in the query. */
import type { VNode } from "preact";
import type { App } from "../context.js";
import { pathTo } from "./parts.js";

type Query = Record<string, string | undefined>;

/** Leaves out what is empty. */
export const queryOf = (query: Query): Record<string, string> =>
  Object.fromEntries(Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1])));

export function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams(queryOf(query)).toString();
  return search ? `${path}?${search}` : path;
}

/** `name` is such as `base:7`. */
export function testPath(name: string, query?: Query): string {
  const colon = name.indexOf(":");
  return withQuery(pathTo("tests", name.slice(0, colon)), { test: name.slice(colon + 1), ...query });
}

export const TestLink = ({ name, query }: { name: string; query?: Query }): VNode => (
  <a href={testPath(name, query)}>
    <code class="wrap">{name}</code>
  </a>
);

export const SubmissionLink = ({ id }: { id: string }): VNode => <a href={pathTo("submissions", id)}>{id}</a>;

/** Layers and disputes come from a submission's review, or from a run of `probe --strengthen`. */
export const SourceLink = ({ app, id }: { app: App; id: string }): VNode => (
  <a href={pathTo(app.submissions.find(id) ? "submissions" : "runs", id)}>{id}</a>
);

/** What a command needs, to be about this task. */
export const taskOption = ({ home, taskName }: App): string => (home.collection ? ` --task ${taskName}` : "");
