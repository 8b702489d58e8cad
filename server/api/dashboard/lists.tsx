/** Lists that sort and filter. The server does both, so they cover every row, and a view can be bookmarked. */
import type { ComponentChildren, VNode } from "preact";
import { queryOf, withQuery } from "./links.js";
import { More } from "./parts.js";

export interface ListRequest {
  /** A column's heading. */
  sort?: string;
  order?: "ascending" | "descending";
  search?: string;
  worker?: string;
  status?: string;
  cursor?: number;
}

const viewOf = ({ sort, order, search, worker, status }: ListRequest): Record<string, string> =>
  queryOf({ sort, order, search, worker, status });

/** For a table's `header`. Each of `columns` links to the list sorted by it, largest first and then the other way. */
export const sortingHeader =
  (path: string, request: ListRequest, columns: string[]) =>
  (heading: string): VNode => {
    if (!columns.includes(heading)) return <th>{heading}</th>;
    const current = request.sort === heading ? (request.order ?? "descending") : undefined;
    const order = current === "descending" ? "ascending" : "descending";
    return (
      <th aria-sort={current}>
        <a href={withQuery(path, viewOf({ ...request, sort: heading, order }))}>{heading}</a>
      </th>
    );
  };

export type SortKeys<Row> = Record<string, (row: Row) => string | number | null | undefined>;

export const valueAt = <Value,>(record: Record<string, Value>, key = ""): Value | undefined =>
  Object.hasOwn(record, key) ? record[key] : undefined;

const collator = new Intl.Collator("en", { numeric: true });

/** Rows without a value come last, either way. */
export function sorted<Row>(rows: Row[], keys: SortKeys<Row>, { sort, order }: ListRequest): Row[] {
  const keyOf = valueAt(keys, sort);
  if (!keyOf) return rows;
  const sign = order === "ascending" ? 1 : -1;
  return rows.toSorted((first, second) => {
    const [a, b] = [keyOf(first), keyOf(second)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return sign * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
  });
}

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
    {request.sort && <input type="hidden" name="sort" value={request.sort} />}
    {request.order && <input type="hidden" name="order" value={request.order} />}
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

export const NextPage = (props: { path: string; request: ListRequest; cursor: number | null }): VNode => (
  <More path={props.path} cursor={props.cursor} query={viewOf(props.request)} />
);
