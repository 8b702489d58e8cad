import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "../support/cli.js";
import { jsonLines, tempDir } from "../support/files.js";
import { RIGHT, startServer } from "../support/server.js";
import { zipOf } from "../support/zip.js";

const TASK = "\uFEFF# Capitals\r\nWrite the input in capitals. ✓\r\n";
const { app, url, dir, worker, owner, logLines } = await startServer(t, {
  sheet: { benchmark: { examples: "examples.jsonl" } },
  files: { "task.md": TASK, "examples.jsonl": jsonLines([{ input: "hi", expected: "HI" }]) },
});
const client = await worker.mcp();
const call = (name, input) => client.callTool({ name, arguments: input });

/** A bare request, since `fetch` will not send another Host. */
async function rpc(message, headers = {}) {
  const sending = request(`${url}/mcp`, {
    method: "POST",
    headers: {
      ...worker.headers,
      "content-type": "application/json",
      accept: "application/json",
      ...headers,
    },
  });
  const [response] = await once(
    sending.end(typeof message === "string" ? message : JSON.stringify(message)),
    "response",
  );
  return {
    status: response.statusCode,
    body: JSON.parse(Buffer.concat(await response.toArray()).toString() || "null"),
  };
}
const PING = { jsonrpc: "2.0", id: "mine", method: "ping" };

await t.test("an agent gets from the task to a verdict with the four tools", async (t) => {
  const { tools } = await client.listTools();
  t.same(
    tools.map(({ name }) => name),
    ["task", "requirements", "submit", "query"],
  );
  t.equal((await call("task")).structuredContent.text, TASK);

  const { structuredContent: requirements } = await call("requirements");
  t.same(requirements.examples, [{ input: "hi", expected: "HI" }]);
  t.match(
    requirements.runtime_environment.runtimes.find(({ name }) => name === "node").version,
    process.versions.node,
  );

  const { upload_command, submission_id } = (await call("submit", { note: "first" })).structuredContent;
  const cwd = tempDir(t, { "deliverable.zip": zipOf(RIGHT) });
  t.equal((await runProcess(["sh", "-c", upload_command], { cwd, env: cleanEnv(t) })).exitCode, 0);
  const { submission } = (await call("query", { submission_id, wait_seconds: 50 })).structuredContent;
  t.has(submission, { status: "tested", verdict: "valid", tests: { total: 3, passed: 3, failed: 0 } });
});

await t.test("a tool and its route give the same JSON, as structure and as text", async (t) => {
  for (const [tool, route] of Object.entries({
    task: "task",
    requirements: "requirements",
    query: "submissions",
  })) {
    const { structuredContent, content } = await call(tool);
    t.strictSame(structuredContent, (await worker.get(`/v1/${route}`)).body, tool);
    t.strictSame(JSON.parse(content[0].text), structuredContent);
  }
  const refused = await call("query", { submission_id: "s999" });
  t.equal(refused.isError, true);
  t.strictSame(JSON.parse(refused.content[0].text), (await worker.get("/v1/submissions/s999")).body);
});

await t.test("the task is reread on every fetch", async (t) => {
  writeFileSync(join(dir, "task.md"), "Revised.");
  const { text, sha256 } = (await call("task")).structuredContent;
  t.equal(text, "Revised.");
  t.equal((await call("query")).structuredContent.service.task_sha256, sha256);
});

await t.test("a long result can be read in pages that no agent cuts short", async (t) => {
  const long = 'Say "🙂" in 日本語.\n'.repeat(3000);
  writeFileSync(join(dir, "task.md"), long);
  t.equal((await call("task")).structuredContent.text, long);
  async function inPages(tool) {
    const pages = [];
    for (let page = 1; page; page = pages.at(-1).structuredContent.next_page)
      pages.push(await call(tool, { page }));
    const texts = pages.map(({ structuredContent }) => structuredContent.text);
    t.ok(pages.every(({ content }) => Buffer.byteLength(content[0].text) < 8100));
    t.ok(texts.every((text) => text.isWellFormed()));
    return texts.join("");
  }
  t.ok((await inPages("task")).startsWith(long));
  t.same(JSON.parse(await inPages("requirements")), (await call("requirements")).structuredContent);
  t.match(await call("task", { page: 1e9 }), { isError: true, content: [{ text: /The last page is/ }] });
  t.match(await call("submit", { page: 1 }), { isError: true });
});

await t.test("a client pinned to the revision without sessions is told which tools only read", async (t) => {
  const pinned = new Client(
    { name: "test", version: "1" },
    { versionNegotiation: { mode: { pin: "2026-07-28" } } },
  );
  const requestInit = { headers: worker.headers };
  await pinned.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  t.teardown(() => pinned.close());
  t.same(
    (await pinned.listTools()).tools.map(({ annotations }) => annotations),
    [true, true, false, true].map((readOnlyHint) => ({
      readOnlyHint,
      destructiveHint: false,
      openWorldHint: false,
    })),
  );
  t.has(await pinned.callTool({ name: "query" }), { structuredContent: { service: { state: "open" } } });
  t.has(await pinned.callTool({ name: "query", arguments: { submission_id: "s999" } }), { isError: true });
});

await t.test("a misspelt argument is refused, rather than spending a submission", async (t) => {
  t.match(await call("submit", { dryrun: true }), {
    isError: true,
    content: [{ text: /Did you mean .+dry_run/ }],
  });
});

await t.test("an argument that is null is left out", async (t) => {
  const { structuredContent } = await call("query", { submission_id: null, wait_seconds: null });
  t.type(structuredContent.submissions, Array);
});

await t.test("our own fault shows only an id, which the log explains", async (t) => {
  const restore = t.capture(app.project, "readTask", () => Promise.reject(new Error("a secret"))).restore;
  const { content } = await call("task");
  restore();
  t.notMatch(content[0].text, /secret/);
  const [id] = /[\da-f-]{36}/.exec(content[0].text);
  t.match(
    logLines.find((line) => line.includes(id)),
    /a secret/,
  );
});

await t.test("the transport's own rules", async (t) => {
  t.same(
    await rpc(PING),
    { status: 200, body: { jsonrpc: "2.0", id: "mine", result: {} } },
    "JSON alone is enough",
  );
  t.equal((await rpc({ jsonrpc: "2.0", method: "notifications/initialized" })).status, 202);
  t.equal((await rpc(PING, { "mcp-protocol-version": "1999-01-01" })).status, 400);
  const notice = { jsonrpc: "2.0", method: "notifications/initialized" };
  const { body: answers } = await rpc([PING, notice, null, { ...PING, id: 2 }]);
  t.same(
    answers.map(({ id, error }) => error?.code ?? id),
    ["mine", -32600, 2],
  );
  t.equal((await rpc([notice])).status, 202);
  t.equal((await rpc([PING], { "mcp-protocol-version": "2025-06-18" })).status, 400);
  t.equal((await rpc(Array(21).fill(PING))).status, 400);
  t.has(await rpc("{"), { status: 400, body: { id: null, error: { code: -32700 } } });
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  t.has(await rpc({ ...PING, method: "tools/list", params: { _meta } }), {
    body: { error: { code: -32020 } },
  });
  t.equal((await rpc(PING, { host: "rebound.example" })).status, 403);
  t.equal((await rpc(PING, { origin: "https://other.example" })).status, 403);
  t.equal((await rpc(PING, { authorization: "" })).status, 401);
  t.equal((await rpc(PING, owner.headers)).status, 403);
  t.equal((await worker.get("/mcp")).status, 405);
});

await t.test("the conformance scenarios that apply pass", async (t) => {
  // The suite cannot send a token, so this adds it and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...worker.headers } };
    incoming.pipe(
      request(url + incoming.url, options, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
      ),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => proxy.close());

  for (const scenario of ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]) {
    const cwd = tempDir(t);
    const target = `http://127.0.0.1:${proxy.address().port}/mcp`;
    const argv = [
      packagePath("node_modules/.bin/conformance"),
      "server",
      "--url",
      target,
      "--scenario",
      scenario,
      "-o",
      cwd,
    ];
    await runProcess(argv, { cwd, env: cleanEnv(t) });
    const checks = JSON.parse(readFileSync(join(cwd, readdirSync(cwd)[0], "checks.json"), "utf8"));
    t.same(new Set(checks.map(({ status }) => status)), new Set(["SUCCESS"]), scenario);
  }
});
