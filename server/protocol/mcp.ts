/** Operations as MCP tools, over any transport. The validator, its roles and research runs all use this. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type RequestId,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { VERSION } from "../support/package.js";
import { type Declaration, type FaultLog, type Toolbox, toRefusal } from "./operation.js";

export interface McpOptions {
  name: string;
  instructions?: string;
  log: FaultLog;
}

export function createMcpServer(
  { name, instructions, log }: McpOptions,
  toolboxOf: (request: RequestId) => Toolbox,
): Server {
  const server = new Server({ name, version: VERSION }, { capabilities: { tools: {} }, instructions });

  server.setRequestHandler(ListToolsRequestSchema, (_request, { requestId }) => ({
    tools: toolboxOf(requestId).tools.map(describe),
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
      try {
        const output = (await box.call(tool, params.arguments)) as Record<string, unknown>;
        return { content: asText(output), structuredContent: output };
      } catch (error) {
        // Caught here because the SDK would send a thrown message to the caller.
        return { content: asText(toRefusal(error, log)), isError: true };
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
  // Without this, Claude Code swaps a long result, such as a long task, for the path of a file.
  _meta: { "anthropic/maxResultSizeChars": 400_000 },
});
