import { z } from "zod";

/** The input fields of every paged list. A cursor is a position, which the caller only hands back. */
export const pageFields = {
  cursor: z.int().min(0).optional().describe("The `next_cursor` of the page before."),
  limit: z.int().min(1).max(1000).default(100).describe("The most items to return."),
};

export interface PageRequest {
  cursor?: number;
  limit: number;
}

export const nextCursor = z.int().nullable().describe("Fetches the next page; null on the last.");

export interface ListPage<Item> {
  items: Item[];
  next_cursor: number | null;
}

/** Pages a query that goes on after the cursor's key and was asked for `limit + 1` rows. */
export function pageRows<Row>(rows: Row[], limit: number, keyOf: (row: Row) => number): ListPage<Row> {
  const items = rows.slice(0, limit);
  return { items, next_cursor: rows.length > limit ? keyOf(items[limit - 1] as Row) : null };
}

export function pageList<Item>(all: readonly Item[], { cursor = 0, limit }: PageRequest): ListPage<Item> {
  const end = cursor + limit;
  return { items: all.slice(cursor, end), next_cursor: end < all.length ? end : null };
}

/** Small enough that Claude Code shows a tool's result whole, even once it is escaped as JSON. */
export const TEXT_PAGE_CHARACTERS = 20_000;

export function pageText(text: string, cursor = 0): { text: string; next_cursor: number | null } {
  const end = cursor + TEXT_PAGE_CHARACTERS;
  return { text: text.slice(cursor, end), next_cursor: end < text.length ? end : null };
}

/** Every item of a paged list, fetched a page at a time. */
export async function* allPages<Item>(
  fetchPage: (cursor: number | undefined) => ListPage<Item> | Promise<ListPage<Item>>,
): AsyncGenerator<Item> {
  let cursor: number | undefined;
  do {
    const page = await fetchPage(cursor);
    yield* page.items;
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined);
}
