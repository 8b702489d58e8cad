/** The baseline for `query`: the MCP SDK's stateless pattern, a new server and transport for each request. */
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const http = createServer(async (request, response) => {
  const server = new McpServer({ name: "baseline", version: "1" });
  server.registerTool("query", {}, () => ({ content: [{ type: "text", text: "open" }] }));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: undefined,
    enableJsonResponse: true,
  });
  response.on("close", () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, await json(request));
});

http.listen(0, "127.0.0.1", () =>
  console.log(`Listening at http://127.0.0.1:${(http.address() as AddressInfo).port}`),
);
