/**
 * Stateless streamable HTTP for MCP. One long-lived server answers every request through a transport
 * that only pairs requests with replies, which is several times faster than a server per request
 * and keeps nothing between calls. Replies are always plain JSON, whatever the client accepts.
 */
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ErrorCode,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { Refusal } from "../support/refusal.js";
import { createMcpServer, type McpOptions, revisionIn, STATELESS_REVISION } from "./mcp.js";
import type { Toolbox } from "./operation.js";

export interface McpRouteOptions extends Omit<McpOptions, "log"> {
  /** Whether clients may know this server by a host name. Others may be DNS rebinding. */
  allowsHost(hostname: string): boolean;
  /** Gives the caller's tools, or throws a refusal. */
  authenticate(request: FastifyRequest, reply: FastifyReply): Toolbox | Promise<Toolbox>;
}

export const isLoopback = (hostname: string): boolean =>
  /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(hostname);

const REVISIONS = [STATELESS_REVISION, ...SUPPORTED_PROTOCOL_VERSIONS];
/** The last revision with batches, and the one that a request without the header is taken to use. */
const BATCH_REVISION = "2025-03-26";
const MAX_BATCH = 20;
const HEADER_MISMATCH = -32020;
const UNSUPPORTED_REVISION = -32022;

const failure = (code: number, message: string, id: RequestId | null = null, data?: object) => ({
  jsonrpc: "2.0",
  id,
  error: { code, message, data },
});

/** Why a message cannot be handed to the server, if it cannot. */
function rejectionOf(message: JSONRPCMessage | undefined, { headers }: FastifyRequest) {
  if (message?.jsonrpc !== "2.0") return failure(ErrorCode.InvalidRequest, "Send a JSON-RPC 2.0 message.");
  if (!("method" in message && "id" in message)) return undefined;
  if (!isJSONRPCRequest(message))
    return failure(ErrorCode.InvalidRequest, "The body is not a well-formed JSON-RPC request.");

  const { id, method, params } = message;
  const [inHeader, inBody] = [headers["mcp-protocol-version"], revisionIn(params)];
  const requested = inBody ?? inHeader;
  if (requested && method !== "initialize" && !REVISIONS.includes(requested as string)) {
    const text = `Unsupported protocol version. Use one of ${REVISIONS.join(", ")}.`;
    return failure(UNSUPPORTED_REVISION, text, id, { supported: REVISIONS, requested });
  }
  // A gateway may route or permit a request by these headers alone.
  const agrees =
    inHeader === inBody &&
    headers["mcp-method"] === method &&
    (method !== "tools/call" || headers["mcp-name"] === params?.name);
  return inBody && !agrees
    ? failure(HEADER_MISMATCH, "The Mcp headers do not match the body.", id)
    : undefined;
}

function errorHandler(error: FastifyError, _request: FastifyRequest, reply: FastifyReply): void {
  if (!/^FST_ERR_CTP_(INVALID|EMPTY)_JSON_BODY$/.test(error.code)) throw error;
  void reply.code(400).send(failure(ErrorCode.ParseError, "The body is not JSON."));
}

export async function addMcpRoute(app: FastifyInstance, options: McpRouteOptions): Promise<void> {
  const exchange = await connect({ ...options, log: app.log });

  app.all("/mcp", { errorHandler }, async (request, reply) => {
    checkHostAndOrigin(request, options);
    const box = await options.authenticate(request, reply);
    if (request.method !== "POST") {
      reply.header("allow", "POST");
      throw new Refusal("method_not_allowed", "This MCP server keeps no stream or session.", "Use POST.");
    }

    const answer = (message: JSONRPCMessage) =>
      isJSONRPCRequest(message) ? exchange(message, box) : undefined;
    const body = request.body as JSONRPCMessage | JSONRPCMessage[];
    if (!Array.isArray(body)) {
      const rejection = rejectionOf(body, request);
      return rejection ? reply.code(400).send(rejection) : (answer(body) ?? reply.code(202).send());
    }

    const revision = String(request.headers["mcp-protocol-version"] ?? BATCH_REVISION);
    if (revision > BATCH_REVISION || body.length === 0 || body.length > MAX_BATCH) {
      const text = `A batch holds 1 to ${MAX_BATCH} messages, and only revisions up to ${BATCH_REVISION} have them.`;
      return reply.code(400).send(failure(ErrorCode.InvalidRequest, text));
    }
    const answers = await Promise.all(
      body.map(async (message) => rejectionOf(message, request) ?? answer(message)),
    );
    return answers.some(Boolean) ? answers.filter(Boolean) : reply.code(202).send();
  });
}

function checkHostAndOrigin({ hostname, headers }: FastifyRequest, options: McpRouteOptions): void {
  const origin = headers.origin === undefined ? hostname : URL.parse(headers.origin)?.hostname;
  if (options.allowsHost(hostname) && (origin === hostname || isLoopback(origin ?? ""))) return;
  throw new Refusal(
    "forbidden",
    "The request's Host or Origin is not this server's.",
    "Behind a proxy, give the server its public URL (`server.public_url` in the sheet).",
  );
}

type Exchange = (request: JSONRPCRequest, box: Toolbox) => Promise<JSONRPCMessage>;

async function connect(options: McpOptions): Promise<Exchange> {
  // Callers choose their own ids, so each request gets one of ours while the server has it.
  const pending = new Map<RequestId, { box: Toolbox; answer(reply: JSONRPCMessage): void }>();
  let lastId = 0;

  const transport: Transport = {
    start: async () => {},
    close: async () => {},
    send: async (reply) => {
      if ("method" in reply || reply.id === undefined) return;
      pending.get(reply.id)?.answer(reply);
      pending.delete(reply.id);
    },
  };
  await createMcpServer(options, (id) => pending.get(id)?.box as Toolbox).connect(transport);

  return (request, box) =>
    new Promise((resolve) => {
      const id = ++lastId;
      pending.set(id, { box, answer: (reply) => resolve({ ...reply, id: request.id }) });
      transport.onmessage?.({ ...request, id });
    });
}
