/** Operations as MCP tools, over any transport. The validator, its roles and research runs all use this. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type RequestId,
  type Result,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { VERSION } from "../support/package.js";
import { pageOf, splitPage, withPaging } from "./mcp-pages.js";
import { type Declaration, type FaultLog, isReadOnly, type Toolbox, toRefusal } from "./operation.js";

/**
 * From this revision on there is no `initialize`: a client asks `server/discover`, and names the
 * revision in each request. The SDK knows the earlier ones, and the tools are the same in all.
 */
export const STATELESS_REVISION = "2026-07-28";

export const revisionIn = (params: { _meta?: Record<string, unknown> } | undefined): unknown =>
  params?._meta?.["io.modelcontextprotocol/protocolVersion"];

const COMPLETE = { resultType: "complete" };
/** A caller's tools depend on its token. */
const UNCACHED = { ...COMPLETE, ttlMs: 0, cacheScope: "private" };

export interface McpOptions {
  name: string;
  instructions?: string;
  log: FaultLog;
}

export function createMcpServer(
  { name, instructions, log }: McpOptions,
  toolboxOf: (request: RequestId) => Toolbox,
): Server {
  const [serverInfo, capabilities] = [{ name, version: VERSION }, { tools: {} }];
  const server = new Server(serverInfo, { capabilities, instructions });

  server.fallbackRequestHandler = async ({ method }): Promise<Result> => {
    if (method !== "server/discover") throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    const _meta = { "io.modelcontextprotocol/serverInfo": serverInfo };
    return { ...UNCACHED, supportedVersions: [STATELESS_REVISION], capabilities, instructions, _meta };
  };

  server.setRequestHandler(ListToolsRequestSchema, ({ params }, { requestId }) => ({
    tools: toolboxOf(requestId).tools.map((tool) =>
      isReadOnly(tool) ? withPaging(describe(tool)) : describe(tool),
    ),
    ...(revisionIn(params) ? UNCACHED : {}),
  }));

  server.setRequestHandler(
    CallToolRequestSchema,
    async ({ params }, { requestId }): Promise<CallToolResult> => {
      const box = toolboxOf(requestId);
      const tool = box.tools.find((candidate) => candidate.name === params.name);
      if (!tool) {
        const known = box.tools.map((candidate) => candidate.name).join(", ");
        throw new McpError(ErrorCode.InvalidParams, `There is no such tool. The tools are: ${known}.`);
      }
      const complete = revisionIn(params) ? COMPLETE : {};
      try {
        const { input, page } = isReadOnly(tool)
          ? splitPage(params.arguments)
          : { input: params.arguments, page: null };
        const whole = (await box.call(tool, input)) as Record<string, unknown>;
        const output = page ? pageOf(whole, page) : whole;
        return { content: asText(output), structuredContent: output, ...complete };
      } catch (error) {
        // Caught here because the SDK would send a thrown message to the caller.
        return { content: asText(toRefusal(error, log)), isError: true, ...complete };
      }
    },
  );
  return server;
}

const asText = (value: unknown): CallToolResult["content"] => [{ type: "text", text: JSON.stringify(value) }];

const describe = (tool: Declaration): Tool => ({
  name: tool.name,
  description: [tool.summary, tool.description].filter(Boolean).join("\n\n"),
  inputSchema: z.toJSONSchema(tool.input, { target: "draft-7", io: "input" }) as Tool["inputSchema"],
  outputSchema: z.toJSONSchema(tool.output, { target: "draft-7" }) as Tool["outputSchema"],
  // No tool deletes anything or reaches another service. Unless it is told so, `codex exec` calls none.
  annotations: { readOnlyHint: isReadOnly(tool), destructiveHint: false, openWorldHint: false },
  // Without this, Claude Code swaps a long result, such as a long task, for the path of a file.
  _meta: { "anthropic/maxResultSizeChars": 400_000 },
});
