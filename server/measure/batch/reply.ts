/** One line that a `jsonl` deliverable, a command grader or a harness wrote. */
import { compactJson, isJson, jsonMember, quoteNotFinite } from "../../../benchmark-store/json.js";
import { type JsonText, textValue } from "../../../benchmark-store/test.js";
import { jsonIn } from "../../support/json.js";
import { SHORT_TEXT } from "../reader/size.js";

export interface ReplyLine {
  id?: unknown;
  status?: unknown;
  metrics?: unknown;
  output?: JsonText;
}

/** Gives undefined for a line that is no JSON object with an id. */
export function parseReply(text: string): ReplyLine | undefined {
  const line = text.trim();
  if (!line.startsWith("{") || !line.includes('"id"')) return undefined;
  const parse = line.length > SHORT_TEXT ? parseLong : parseShort;
  return parse(line) ?? parse(quoteNotFinite(line));
}

function parseShort(line: string): ReplyLine | undefined {
  const fields = jsonIn(line) as Record<string, unknown> | undefined;
  if (!fields) return undefined;
  const { id, status, metrics, output } = fields;
  return { id, status, metrics, output: typeof output === "string" ? textValue(output) : outputIn(line) };
}

/** Builds no large value, since one can take a hundred times the memory of its text. */
function parseLong(line: string): ReplyLine | undefined {
  if (!isJson(line)) return undefined;
  const small = (key: string): unknown => {
    const json = jsonMember(line, key);
    return json && (json.length > SHORT_TEXT ? null : JSON.parse(json));
  };
  const reply = { id: small("id"), status: small("status"), metrics: small("metrics") };
  return { ...reply, output: outputIn(line) };
}

/** Cut from the line as it was written, so that numbers keep every digit. */
function outputIn(line: string): JsonText | undefined {
  const written = line.includes('"output"') ? jsonMember(line, "output") : undefined;
  return written && compactJson(written);
}
