/**
 * Some agents cut a long tool result short: Codex CLI keeps about 10 KB. So each tool that only reads
 * also takes `page`, and then gives its result as text, a piece at a time. Without `page` the result
 * is whole and structured, as programs expect.
 */
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { parseInput } from "../support/parse.js";
import { Refusal } from "../support/refusal.js";

/** Counted as JSON in UTF-8, which is how agents measure a result. */
const PAGE_BYTES = 8000;

const PageInput = z.object({
  page: z.int().min(1).nullish(),
});

const ResultPage = z.object({
  page: z.int().describe("Only with the input `page`. The pages' `text`, joined, is the whole result."),
  next_page: z.int().nullable().describe("Null on the last page."),
  text: z.string(),
});

export function withPaging(tool: Tool): Tool {
  const output = z.toJSONSchema(ResultPage, { target: "draft-7" });
  const { required = [], ...whole } = tool.outputSchema ?? {};
  const page = { type: "integer", minimum: 1, description: "Gives the result in small pages of text." };
  return {
    ...tool,
    description: `${tool.description}\n\nIf the result is cut short, call again with \`page: 1\`, then with each \`next_page\`.`,
    inputSchema: { ...tool.inputSchema, properties: { ...tool.inputSchema.properties, page } },
    outputSchema: {
      ...whole,
      type: "object",
      properties: { ...(output.properties as object), ...tool.outputSchema?.properties },
      anyOf: [{ required }, { required: output.required }],
    },
  };
}

/** Separates `page` from the tool's own arguments. */
export function splitPage({ page, ...input }: Record<string, unknown> = {}) {
  return { input, page: parseInput(PageInput, { page }, { hint: "Start with `page: 1`." }).page };
}

/** A result's own `text` comes as it is, so that it can be read. Its other fields follow as JSON. */
function asText({ text, ...rest }: Record<string, unknown>): string {
  return typeof text === "string" ? `${text}\n\n${JSON.stringify(rest)}` : JSON.stringify({ ...rest, text });
}

/** Where the page that begins at `start` ends. It never splits a character. */
function endOfPage(text: string, start: number): number {
  let length = PAGE_BYTES;
  const bytes = (): number => Buffer.byteLength(JSON.stringify(text.slice(start, start + length)));
  while (bytes() > PAGE_BYTES) length = Math.floor((length * PAGE_BYTES) / bytes());
  const splitsCharacter = (text.codePointAt(start + length - 1) ?? 0) > 0xffff;
  return start + length - Number(splitsCharacter);
}

export function pageOf(result: Record<string, unknown>, page: number): z.output<typeof ResultPage> {
  const text = asText(result);
  let start = 0;
  for (let at = 1; at < page; at++) {
    start = endOfPage(text, start);
    if (start >= text.length)
      throw new Refusal("bad_input", `The last page is ${at}.`, "Follow `next_page`.");
  }
  const end = endOfPage(text, start);
  return { page, next_page: end < text.length ? page + 1 : null, text: text.slice(start, end) };
}
