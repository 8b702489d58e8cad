/** Follows what one Claude Code process prints under `--output-format stream-json`. */
import { z } from "zod";
import { type Clock, isoTime } from "../../../support/clock.js";
import { jsonIn } from "../../../support/json.js";
import { NO_USAGE, type ToolCall, totalUsage, type Usage } from "../../records.js";

/** A field of an unexpected type is dropped, so a newer Claude Code cannot make a whole event unreadable. */
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const [text, flag, count] = [lenient(z.string()), lenient(z.boolean()), z.number().catch(0)];

const Block = z.object({
  type: z.string(),
  id: text,
  name: text,
  tool_use_id: text,
  is_error: flag,
  text,
  input: z.unknown().optional(),
  content: lenient(
    z
      .string()
      .or(z.array(z.object({ text })).transform((parts) => parts.map((part) => part.text).join("\n"))),
  ),
});
export type Block = z.infer<typeof Block>;

const Tokens = z
  .object({
    input_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    output_tokens: count,
  })
  .transform(
    (tokens): Usage => ({
      ...NO_USAGE,
      input_tokens: tokens.input_tokens + tokens.cache_read_input_tokens + tokens.cache_creation_input_tokens,
      output_tokens: tokens.output_tokens,
    }),
  );

const StreamEvent = z.object({
  type: text,
  subtype: text,
  /** Claude Code's own name for the kind of an API error. */
  error: text,
  tools: z.array(z.string()).catch([]),
  mcp_servers: z.array(z.object({ status: text })).catch([]),
  message: lenient(
    z.object({ id: text, model: text, usage: lenient(Tokens), content: z.array(Block).catch([]) }),
  ),
  // The rest belong to the last event, whose type is `result`.
  is_error: flag,
  result: text,
  errors: lenient(z.array(z.string())),
  api_error_status: count,
  terminal_reason: text,
  stop_reason: text,
  structured_output: z.unknown().optional(),
  /** For the whole session, less any process of it that was killed outright. */
  total_cost_usd: count,
  usage: lenient(Tokens),
});
export type StreamEvent = z.infer<typeof StreamEvent>;

export interface Stream {
  read(line: string): void;
  transcript: string;
  result?: StreamEvent;
  errorKind?: string;
  /** Whether the session began, and so whether there may be one to resume. */
  began: boolean;
  /** Claude Code would carry on without a server that it cannot reach. */
  lacksTools: boolean;
  /** A call that has had no result yet counts as failed, and as lasting until now. */
  toolCalls(): ToolCall[];
  /** This process's tokens and turns. Cost is the session's, so it is left to the caller. */
  usage(): Usage;
}

export function followStream(clock: Clock): Stream {
  const turns = new Map<string, Usage>();
  const uses = new Map<string, { name: string; start: number; end?: number; failed: boolean }>();
  let offered: string[] = [];

  function readBlock({ type, id = "", name = "", tool_use_id = "", is_error = false }: Block): void {
    // A model can make up a tool's name, and names go out in traces, so only offered ones are kept.
    if (type === "tool_use")
      uses.set(id, { name: offered.includes(name) ? name : "unknown", start: clock(), failed: true });
    const use = uses.get(tool_use_id);
    if (use) Object.assign(use, { end: clock(), failed: is_error });
  }

  const toolCalls = (): ToolCall[] =>
    [...uses.values()]
      .filter(({ name, failed }) => name !== "StructuredOutput" || failed)
      .map(({ name, start, end = clock(), failed }) => ({
        name,
        started_at: isoTime(start),
        duration_ms: end - start,
        failed,
      }));

  function read(line: string): void {
    stream.transcript += `${line}\n`;
    const event = eventOf(line);
    if (event.type === "result") stream.result = event;
    if (event.type === "system" && event.subtype === "init") {
      offered = event.tools;
      stream.began = true;
      stream.lacksTools = event.mcp_servers.some((server) => server.status !== "connected");
    }
    const { id = "", model, usage, content } = event.message ?? {};
    if (event.type === "assistant") stream.errorKind = event.error;
    if (event.type === "assistant" && usage && model !== "<synthetic>") turns.set(id, usage);
    content?.forEach(readBlock);
  }

  function usage(): Usage {
    const counted = stream.result?.usage ? [stream.result.usage] : [...turns.values()];
    return { ...totalUsage(counted), turns: turns.size };
  }

  const stream: Stream = { read, usage, toolCalls, transcript: "", began: false, lacksTools: false };
  return stream;
}

/** A wrapper around Claude Code may print lines of its own, and a kill may cut one short. */
export const eventOf = (line: string): StreamEvent =>
  StreamEvent.safeParse(jsonIn(line)).data ?? StreamEvent.parse({});
