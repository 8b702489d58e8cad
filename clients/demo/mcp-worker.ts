/** A worker that reaches the validator as an agent does: the four MCP tools, and an upload. */
import { createReadStream } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { VERSION } from "../../server/support/package.js";
import { send } from "../sdk/http.js";
import { isFinal, type QueryReply, type Reservation, type Submission, type Task } from "../sdk/index.js";

export interface McpWorker {
  task(): Promise<Task>;
  /** Uploads a zip, and waits for its verdict. */
  submit(zip: string, note: string): Promise<Submission>;
  close(): Promise<void>;
}

export async function connectWorker(url: string, token: string, signal?: AbortSignal): Promise<McpWorker> {
  const client = new Client({ name: "holdout-demo", version: VERSION });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));

  async function call<Reply>(name: string, input: Record<string, unknown> = {}): Promise<Reply> {
    // The SDK leaves a listener on the signal of every call, so each call gets its own.
    const options = { signal: signal && AbortSignal.any([signal]) };
    const result = await client.callTool({ name, arguments: input }, undefined, options);
    if (result.isError) throw new Error(`The ${name} tool refused: ${JSON.stringify(result.content)}`);
    return result.structuredContent as Reply;
  }

  async function submit(zip: string, note: string): Promise<Submission> {
    const { submission_id, upload_url } = await call<Reservation>("submit", { note });
    await send({ method: "PUT", url: new URL(String(upload_url)), body: createReadStream(zip), signal });
    for (;;) {
      const { submission } = await call<QueryReply>("query", { submission_id, wait_seconds: 50 });
      if (submission && isFinal(submission.status)) return submission;
    }
  }

  return { task: () => call("task"), submit, close: () => client.close() };
}
