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
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { Refusal } from "../support/refusal.js";
import { createMcpServer, type McpOptions } from "./mcp.js";
import type { Toolbox } from "./operation.js";

export interface McpRouteOptions extends Omit<McpOptions, "log"> {
  /** Whether clients may know this server by a host name. Others may be DNS rebinding. */
  allowsHost(hostname: string): boolean;
  /** Gives the caller's tools, or throws a refusal. */
  authenticate(request: FastifyRequest, reply: FastifyReply): Toolbox | Promise<Toolbox>;
}

export const isLoopback = (hostname: string): boolean =>
  /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(hostname);

export async function addMcpRoute(app: FastifyInstance, options: McpRouteOptions): Promise<void> {
  const exchange = await connect({ ...options, log: app.log });

  app.all("/mcp", async (request, reply) => {
    checkHostAndOrigin(request, options);
    const box = await options.authenticate(request, reply);
    if (request.method !== "POST") {
      reply.header("allow", "POST");
      throw new Refusal("method_not_allowed", "This MCP server keeps no stream or session.", "Use POST.");
    }

    const message = request.body as JSONRPCMessage | undefined;
    const refuse = (text: string): FastifyReply =>
      reply
        .code(400)
        .send({ jsonrpc: "2.0", id: null, error: { code: ErrorCode.InvalidRequest, message: text } });
    if (message?.jsonrpc !== "2.0") return refuse("Send one JSON-RPC 2.0 message as the body.");
    if (!("method" in message && "id" in message)) return reply.code(202).send();
    if (!isJSONRPCRequest(message)) return refuse("The body is not a well-formed JSON-RPC request.");

    const version = request.headers["mcp-protocol-version"];
    if (
      version &&
      message.method !== "initialize" &&
      !SUPPORTED_PROTOCOL_VERSIONS.includes(String(version))
    ) {
      return refuse(`Unsupported protocol version. Use one of ${SUPPORTED_PROTOCOL_VERSIONS.join(", ")}.`);
    }
    return exchange(message, box);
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
