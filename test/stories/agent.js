import { isFinal } from "#server/submissions/status.js";
import { put } from "../support/server.js";

/** A worker that has only a real MCP client and an upload. `heard` collects everything it is told. */
export async function connectAgent(server) {
  const client = await server.worker.mcp();
  const heard = [await client.listTools()];

  async function call(name, input = {}) {
    const result = await client.callTool({ name, arguments: input });
    heard.push(result);
    return result.structuredContent;
  }

  async function submit(files, input) {
    const { submission_id, upload_url } = await call("submit", input);
    heard.push(await put(upload_url, files));
    for (;;) {
      const { submission } = await call("query", { submission_id, wait_seconds: 50 });
      if (isFinal(submission.status)) return submission;
    }
  }

  return { call, submit, heard };
}
