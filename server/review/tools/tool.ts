import { operationsOn } from "../../protocol/operation.js";
import { type ListPage, TEXT_PAGE_CHARACTERS } from "../../support/paging.js";
import type { Review } from "../review.js";

/** Declares a tool that Claude roles may be given. */
export const tool = operationsOn<Review>();

/** The items from position `cursor` on that fit in one tool result. */
export async function pageStream<Item>(
  all: AsyncIterable<Item> | Iterable<Item>,
  cursor = 0,
): Promise<ListPage<Item>> {
  const items: Item[] = [];
  let position = 0;
  let characters = 0;
  for await (const item of all) {
    if (position++ < cursor) continue;
    characters += JSON.stringify(item).length;
    if (items.length > 0 && characters > TEXT_PAGE_CHARACTERS)
      return { items, next_cursor: cursor + items.length };
    items.push(item);
  }
  return { items, next_cursor: null };
}
