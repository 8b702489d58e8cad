/**
 * The real Codex CLI and Gemini CLI, with a scripted model behind each. Name their programs in
 * HOLDOUT_TEST_CODEX and HOLDOUT_TEST_GEMINI. They need no network beyond loopback.
 */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import t from "tap";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "../support/cli.js";
import { writeFiles } from "../support/files.js";
import { gitRepo } from "../support/git.js";
import { put, RIGHT, startServer } from "../support/server.js";

const TASK = Array.from({ length: 2400 }, (_, at) => `Rule ${at}: write "é" and 日本 in capitals.\n`).join(
  "",
);

/** The JSON object in what an agent shows its model, or undefined if that was cut. */
function resultIn(shown) {
  try {
    return JSON.parse(shown.slice(shown.indexOf("{"), shown.lastIndexOf("}") + 1));
  } catch {
    return undefined;
  }
}

/** A model's calls. Each `yield` gives what the model is shown of the result. */
async function* work(seen) {
  seen.whole = resultIn(yield ["task", {}]);
  seen.task = "";
  for (let page = 1; page; ) {
    const { text, next_page } = resultIn(yield ["task", { page }]);
    seen.task += text;
    page = next_page;
  }
  seen.rules = resultIn(yield ["requirements", { page: 1 }]);
  const { upload_url, submission_id } = resultIn(yield ["submit", { note: "first" }]);
  await put(upload_url, RIGHT);
  do seen.submission = resultIn(yield ["query", { submission_id, wait_seconds: 4 }]).submission;
  while (["queued", "reviewing"].includes(seen.submission.status));
}

const textOf = (output) => (Array.isArray(output) ? output.map(({ text }) => text).join("") : output);

const AGENTS = {
  CODEX: {
    args: ["exec", "Do the task."],
    env: () => ({ MOCK_KEY: "made-up" }),
    files: (model, mcp) => ({
      ".codex/config.toml": `model = "scripted"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = { name = "mock", base_url = "${model}/v1", env_key = "MOCK_KEY" }
mcp_servers.holdout = { url = "${mcp}", bearer_token_env_var = "HOLDOUT_TOKEN" }
`,
    }),
    lastResult: ({ input }) => textOf(input.findLast(({ type }) => type === "function_call_output")?.output),
    events(call) {
      const id = crypto.randomUUID();
      const item = call
        ? {
            type: "function_call",
            call_id: id,
            namespace: "mcp__holdout",
            name: call[0],
            arguments: JSON.stringify(call[1]),
          }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      return [
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id } },
      ];
    },
  },
  GEMINI: {
    args: ["--model", "gemini-2.5-pro", "--prompt", "Do the task."],
    env: (model) => ({
      GEMINI_API_KEY: "made-up",
      GOOGLE_GEMINI_BASE_URL: model,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    }),
    files: (_model, mcp, headers) => ({
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        mcpServers: { holdout: { httpUrl: mcp, headers, trust: true } }, // nobody is there to approve a call
      }),
    }),
    lastResult: ({ contents }) => contents.at(-1).parts[0].functionResponse?.response.output,
    events(call) {
      const part = call
        ? { functionCall: { name: `mcp_holdout_${call[0]}`, args: call[1] } }
        : { text: "Done." };
      return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
    },
  },
};

async function startModel(t, agent, calls) {
  const model = createServer(async (request, response) => {
    if (!/responses|streamGenerateContent/.test(request.url)) return response.writeHead(404).end();
    const body = await json(request);
    const { value: call } = await calls
      .next(agent.lastResult(body))
      .catch((error) => ({ failed: t.error(error) }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      agent
        .events(call)
        .map((event) => `data: ${JSON.stringify(event)}\n\n`)
        .join(""),
    );
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => model.close());
  return `http://127.0.0.1:${model.address().port}`;
}

for (const [name, agent] of Object.entries(AGENTS)) {
  const program = process.env[`HOLDOUT_TEST_${name}`];
  const skip = !program && `HOLDOUT_TEST_${name} does not name the program`;
  await t.test(`${name} reads a long task whole, and submits`, { skip }, async (t) => {
    const { url, worker } = await startServer(t, { files: { "task.md": TASK } });
    const seen = {};
    const model = await startModel(t, agent, work(seen));
    const env = cleanEnv(t, { ...agent.env(model), HOLDOUT_TOKEN: worker.token });
    writeFiles(env.HOME, agent.files(model, `${url}/mcp`, worker.headers));

    const ended = await runProcess([program, ...agent.args], { cwd: gitRepo(t), env, timeoutMs: 120_000 });
    t.equal(ended.exitCode, 0, "it ends well", { stderr: ended.stderr.slice(-2000) });
    t.ok(seen.whole?.text !== TASK, "in one piece, the task is cut short");
    t.ok(seen.task?.startsWith(TASK), "in pages, it arrives whole");
    t.match(seen.rules?.text, "USAGE.md");
    t.has(seen.submission, { verdict: "valid", tests: { passed: 3 } });
  });
}
