import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { openResearch } from "#clients/research/research.js";
import { cleanEnv, HOLDOUT } from "../support/cli.js";

/** `call` gives a tool's result, or its refusal. */
async function connect(t, transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  t.teardown(() => client.close());
  const { tools } = await client.listTools(); // from here on, the client checks results against their schemas
  const call = async (name, input = {}) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  return { tools, call };
}

export function overStdio(t, cwd) {
  const [command, main] = HOLDOUT;
  return connect(
    t,
    new StdioClientTransport({ command, args: [main, "research", "serve"], cwd, env: cleanEnv(t) }),
  );
}

export function overHttp(t, url, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  return connect(t, new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
}

/** Takes a new run in `dir` as far as `status`. */
export async function runUpTo(dir, status, files = { "metrics.json": '{"accuracy": 0.5}\n' }) {
  const research = await openResearch(dir);
  let saved = await research.create({ name: "Baseline", plan: "Measure it.", author: "planner" });
  const run = saved.run_path;
  const steps = [
    () => research.approve({ digest: research.get(run).plan_sha256, author: "owner" }),
    () => research.recordResults({ run, author: "executor", summary: "Half right.", files }),
    () => research.saveAnalysis({ content: "It is chance.", author: "analyst" }),
    () => research.saveCritique({ content: "One seed only.", author: "critic" }),
    () => research.complete({}),
  ];
  for (const step of steps) if (saved.status !== status) saved = await step();
  return { research, run };
}
