/**
 * A scripted Messages API on loopback, for the real Claude Code to talk to. It shows what Holdout
 * does with a model's replies, and nothing about what a model would reply.
 */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { packagePath } from "#server/support/package.js";
import { cleanEnv } from "./cli.js";

export const CLAUDE = [packagePath("node_modules/.bin/claude")];

/**
 * `roles` gives a reply, a list of replies by turn, or a function of the request, for each role's
 * name. `default` answers the rest, and a Claude Code that performs no role.
 *
 * A request is `{ role, input, turn, results, tools, session, headers, body }`: `turn` counts the model's
 * earlier replies, and `results` holds the tool results so far as `{ name, text, value, isError }`.
 * A reply is `{ output }`, `{ tool, input }`, `{ text }` or `{ status, message }`, and may set
 * `tokens` and `stop`. A tool of Holdout's needs no prefix. A promise that never settles holds the turn open.
 */
export async function startModel(t, roles) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(incoming.url)) return sendError(response, { status: 404 });
    try {
      const request = readRequest(await json(incoming), incoming.headers);
      requests.push(request);
      const reply = await replyTo(roles[request.role] ?? roles.default, request);
      if (reply.status) sendError(response, reply);
      else sendMessage(response, request, reply, requests.indexOf(request));
    } catch (error) {
      if (!incoming.readableAborted) t.fail(`The scripted model failed: ${error.stack}`);
      sendError(response, { status: 403, message: error.message });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}`;
  const env = cleanEnv(t, {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "sk-made-up",
    CLAUDE_CODE_MAX_RETRIES: "0",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_AUTOUPDATER: "1",
  });
  return { url, env, claude: CLAUDE, requests, roles };
}

function replyTo(script, request) {
  if (!script) throw new Error(`No reply is scripted for the role ${request.role}.`);
  if (Array.isArray(script)) return replyTo(script[request.turn] ?? script.at(-1), request);
  return typeof script === "function" ? script(request) : script;
}

const blocksOf = (content = []) =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

const textOf = (content) =>
  blocksOf(content)
    .map((block) => block.text ?? "")
    .join("\n");

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function readRequest(body, headers) {
  const from = (role) => body.messages.filter((message) => message.role === role);
  const blocks = body.messages.flatMap((message) => blocksOf(message.content));
  const results = blocks
    .filter((block) => block.type === "tool_result")
    .map((block) => {
      const text = textOf(block.content);
      const { name } = blocks.find((use) => use.id === block.tool_use_id);
      return { name, text, value: parsed(text.split("\n")[0]), isError: block.is_error === true };
    });
  return {
    role: /^# Role: (\S+)/m.exec(textOf(body.system))?.[1],
    input: parsed(/<input>\n(.*)\n<\/input>/s.exec(textOf(from("user")[0].content))?.[1]),
    // Claude Code adds a reply of its own to a session that it resumes.
    turn: from("assistant").filter(({ content }) => textOf(content) !== "No response requested.").length,
    results,
    tools: (body.tools ?? []).map((tool) => tool.name),
    session: headers["x-claude-code-session-id"],
    headers,
    body,
  };
}

function sendError(response, { status, message = "Scripted failure." }) {
  response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
  response.end(JSON.stringify({ type: "error", error: { type: "api_error", message } }));
}

function sendMessage(response, request, { output, tool, input = {}, text, tokens = 100, stop }, serial) {
  const name = output
    ? "StructuredOutput"
    : (request.tools.find((each) => each.endsWith(`__${tool}`)) ?? tool);
  const [content_block, delta] = name
    ? [
        { type: "tool_use", id: `toolu_${serial}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(output ?? input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ];
  const usage = { input_tokens: 1000, output_tokens: 1 };
  const message = {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model: request.body.model,
    content: [],
    usage,
  };
  const events = {
    message_start: { message },
    content_block_start: { index: 0, content_block },
    content_block_delta: { index: 0, delta },
    content_block_stop: { index: 0 },
    message_delta: {
      delta: { stop_reason: stop ?? (name ? "tool_use" : "end_turn") },
      usage: { output_tokens: tokens },
    },
    message_stop: {},
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const [type, data] of Object.entries(events)) {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  }
  response.end();
}
