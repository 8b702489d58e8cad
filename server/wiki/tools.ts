/** The wiki as tools for Claude roles. Only a memory role is given the one that writes. */
import { z } from "zod";
import { type Operation, operationsOn } from "../protocol/operation.js";
import { nextCursor, pageFields, pageList, pageText } from "../support/paging.js";
import { queryPack } from "./pack.js";
import { pageOf } from "./pages.js";
import { NODE_TYPES, WikiChange } from "./schema.js";
import { requireNode, searchNodes, type Wiki } from "./wiki.js";

export interface WikiContext {
  wiki: Wiki;
}

const operation = operationsOn<WikiContext>();

const pack = operation({
  name: "wiki_pack",
  summary: "The wiki in brief: totals, open problems (regressions first) and ideas that failed.",
  input: z.object({}),
  output: z.object({ pack: z.string() }),
  run: ({ wiki }) => ({ pack: queryPack(wiki.graph()) }),
});

const search = operation({
  name: "wiki_search",
  summary: "List the wiki's nodes, newest first. Without a filter it lists them all.",
  input: z.object({
    query: z.string().max(200).optional().describe("Words that must all be in a node's id, title or text."),
    type: z.enum(NODE_TYPES).optional(),
    state: z.string().optional().describe("Such as open, solved, regressed, pending or ineffective."),
    cursor: pageFields.cursor,
    limit: z.int().min(1).max(100).default(50),
  }),
  output: z.object({
    nodes: z.array(z.object({ id: z.string(), title: z.string(), state: z.string().nullable() })),
    next_cursor: nextCursor,
  }),
  run: ({ wiki }, input) => {
    const { items, next_cursor } = pageList(searchNodes(wiki.graph(), input), input);
    return { nodes: items, next_cursor };
  },
});

const read = operation({
  name: "wiki_read",
  summary: "One node's page: its fields, its text and its edges.",
  input: z.object({ id: z.string().max(200), cursor: pageFields.cursor }),
  output: z.object({ text: z.string(), next_cursor: nextCursor }),
  run: ({ wiki }, { id, cursor }) => pageText(pageOf(wiki.graph(), requireNode(wiki.graph(), id)), cursor),
});

export const wikiReadTools: readonly Operation<WikiContext>[] = [pack, search, read];

/** Reading and writing, for the memory role called `role`. */
export const wikiMemoryTools = (role: string): readonly Operation<WikiContext>[] => [
  ...wikiReadTools,
  operation({
    name: "wiki_record",
    summary: "Add or change nodes, and add edges, in one write. Repeating it changes nothing.",
    description:
      "Reuse a node's id to change it, giving only the fields that change. A `solves` edge closes a problem; a `reproduces` edge opens it, as a regression if it had been solved.",
    input: WikiChange,
    output: z.object({ nodes: z.int(), edges: z.int() }).describe("How many were new or changed."),
    run: ({ wiki }, change) => wiki.record(role, change),
  }),
];
