/** Lists that sort and filter. The server does both, so they cover every row, and a view can be bookmarked. */
import type { ComponentChildren, VNode } from "preact";
import { type ListPage, pageList } from "../../support/paging.js";
import { queryOf, withQuery } from "./links.js";
import { More, PAGE_ROWS } from "./parts.js";

export type Sorting = {
  /** A column's heading. */
  sort?: string;
  order?: "ascending" | "descending";
};

export interface ListRequest extends Sorting {
  search?: string;
  worker?: string;
  status?: string;
  cursor?: number;
}

const KEPT_IN_LINKS = [
  "sort",
  "order",
  "search",
  "worker",
  "status",
  "q",
  "layer",
  "topic",
  "outcome",
  "submission",
  "rejudged",
  "test",
];

const viewOf = (request: ListRequest): Record<string, string> =>
  queryOf(Object.fromEntries(Object.entries(request).filter(([name]) => KEPT_IN_LINKS.includes(name))));

/** For a table's `header`. Each of `columns` links to the list sorted by it, largest first and then the other way. */
export const sortingHeader =
  (path: string, request: ListRequest, columns: string[], anchor = "") =>
  (heading: string): VNode => {
    if (!columns.includes(heading)) return <th>{heading}</th>;
    const current = request.sort === heading ? (request.order ?? "descending") : undefined;
    const order = current === "descending" ? "ascending" : "descending";
    return (
      <th aria-sort={current}>
        <a href={withQuery(path, viewOf({ ...request, sort: heading, order })) + anchor}>{heading}</a>
      </th>
    );
  };

export type SortKeys<Row> = Record<string, (row: Row) => string | number | null | undefined>;

export const valueAt = <Value,>(record: Record<string, Value>, key = ""): Value | undefined =>
  Object.hasOwn(record, key) ? record[key] : undefined;

const collator = new Intl.Collator("en", { numeric: true });

/** Rows without a value come last, either way. */
function comparing<Row>(keys: SortKeys<Row>, { sort, order }: Sorting): (first: Row, second: Row) => number {
  const keyOf = valueAt(keys, sort);
  const sign = order === "ascending" ? 1 : -1;
  return (first, second) => {
    const [a, b] = [keyOf?.(first), keyOf?.(second)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return sign * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
  };
}

export const sorted = <Row,>(rows: Row[], keys: SortKeys<Row>, sorting: Sorting): Row[] =>
  rows.toSorted(comparing(keys, sorting));

/** For a list too long to hold. Only the rows that could be on this page or an earlier one are kept. */
export async function sortedPage<Row>(
  groups: AsyncIterable<Row[]>,
  keys: SortKeys<NoInfer<Row>>,
  sorting: Sorting,
  cursor = 0,
): Promise<ListPage<Row>> {
  const compare = comparing(keys, sorting);
  const needed = cursor + PAGE_ROWS + 1;
  let rows: Row[] = [];
  let last: Row | undefined;
  for await (const group of groups) {
    for (const row of group) if (!last || compare(row, last) < 0) rows.push(row);
    if (rows.length < 2 * needed) continue;
    rows = rows.sort(compare).slice(0, needed);
    last = rows.at(-1);
  }
  return pageList(rows.sort(compare), { cursor, limit: PAGE_ROWS });
}

/** Keeps a list's order when its form is sent. */
export const SortOrder = ({ request: { sort, order } }: { request: Sorting }): VNode => (
  <>
    {sort && <input type="hidden" name="sort" value={sort} />}
    {order && <input type="hidden" name="order" value={order} />}
  </>
);

export const isFound = ({ search = "" }: ListRequest, ...texts: string[]): boolean =>
  texts.some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));

export const Filters = ({
  path,
  request,
  label,
  children,
}: {
  path: string;
  request: ListRequest;
  /** What the search looks through. */
  label: string;
  children?: ComponentChildren;
}): VNode => (
  <form class="row" action={path} role="search">
    <input type="search" name="search" value={request.search} placeholder={label} aria-label={label} />
    {children}
    <SortOrder request={request} />
    <button type="submit">Filter</button>
  </form>
);

export const Choice = ({
  name,
  of,
  value,
}: {
  name: string;
  of: readonly string[];
  value?: string;
}): VNode => (
  <select name={name} aria-label={name}>
    <option value="">any {name}</option>
    {of.map((option) => (
      <option value={option} selected={option === value}>
        {option}
      </option>
    ))}
  </select>
);

export const NextPage = ({
  request,
  ...link
}: {
  path: string;
  request: ListRequest;
  cursor: number | null;
  anchor?: string;
}): VNode => <More {...link} query={viewOf(request)} />;
