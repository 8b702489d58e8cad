/** Follows what one Claude Code process prints under `--output-format stream-json`. */
import { type Clock, isoTime } from "../../../support/clock.js";
import { jsonIn } from "../../../support/json.js";
import { type ToolCall, totalUsage, type Usage } from "../../records.js";

export interface Block {
  type: string;
  id?: string;
  name?: string;
  tool_use_id?: string;
  is_error?: boolean;
  text?: string;
  input?: unknown;
  content?: string | Block[];
}

interface Tokens {
  input_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  output_tokens?: number;
}

export interface Result {
  subtype: string;
  is_error: boolean;
  result?: string;
  errors?: string[];
  api_error_status?: number | null;
  terminal_reason?: string;
  stop_reason?: string;
  structured_output?: unknown;
  /** For the whole session, less any process of it that was killed outright. */
  total_cost_usd?: number;
  usage?: Tokens;
}

interface Event extends Partial<Result> {
  type?: string;
  tools?: string[];
  mcp_servers?: { status: string }[];
  message?: { id?: string; model?: string; usage?: Tokens; content?: Block[] | string };
}

export interface Stream {
  read(line: string): void;
  transcript: string;
  result?: Result;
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
  const turns = new Map<string, Tokens>();
  const uses = new Map<string, { name: string; start: number; end?: number; failed: boolean }>();
  let offered: string[] = [];

  function readBlock({ type, id = "", name = "", tool_use_id = "", is_error = false }: Block): void {
    // The model chooses the name of a tool that it lacks, and names go out in traces.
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
    if (event.type === "result") stream.result = event as Result;
    if (event.type === "system" && event.subtype === "init") {
      offered = event.tools ?? [];
      stream.began = true;
      stream.lacksTools = (event.mcp_servers ?? []).some((server) => server.status !== "connected");
    }
    const { id = "", model, usage, content } = event.message ?? {};
    if (event.type === "assistant" && usage && model !== "<synthetic>") turns.set(id, usage);
    if (Array.isArray(content)) content.forEach(readBlock);
  }

  function usage(): Usage {
    const counted = stream.result?.usage ? [stream.result.usage] : [...turns.values()];
    return { ...totalUsage(counted.map(usageOf)), turns: turns.size };
  }

  const stream: Stream = { read, usage, toolCalls, transcript: "", began: false, lacksTools: false };
  return stream;
}

/** A wrapper around Claude Code may print lines of its own, and a kill may cut one short. */
export const eventOf = (line: string): Event => jsonIn(line) ?? {};

const usageOf = (tokens: Tokens): Usage => ({
  cost_usd: 0,
  turns: 0,
  input_tokens:
    (tokens.input_tokens ?? 0) +
    (tokens.cache_read_input_tokens ?? 0) +
    (tokens.cache_creation_input_tokens ?? 0),
  output_tokens: tokens.output_tokens ?? 0,
});
