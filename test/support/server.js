import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { pino } from "pino";
import { stringify } from "yaml";
import { serve } from "#server/serve.js";
import { initProject } from "#server/setup/init.js";
import { isFinal } from "#server/submissions/status.js";
import { cleanEnv, printed, startCli } from "./cli.js";
import { jsonLines, tempDir } from "./files.js";
import { zipOf } from "./zip.js";

/** The default task is to write the input in capitals. */
export const CAPITALS = ["one", "two", "three"].map((input) => ({ input, expected: input.toUpperCase() }));

/** A deliverable that runs this `sh` line. */
export const running = (run, files = {}) => ({
  "USAGE.md": `---\n${stringify({ run })}---\nFor a test.\n`,
  ...files,
});

export const RIGHT = running("tr a-z A-Z");

/** A project after `init`. `sheet` is laid over the least sheet, and `files` go beside it. */
export async function makeProject(t, { tests = CAPITALS, sheet = {}, files = {}, env, clock } = {}) {
  const dir = tempDir(t, {
    "holdout.yaml": stringify({
      server: { port: 0 },
      ...sheet,
      benchmark: { tests: "tests.jsonl", ...sheet.benchmark },
    }),
    "task.md": "Write the input in capitals.\n",
    "tests.jsonl": jsonLines(tests),
    ...files,
  });
  return { dir, ...(await initProject(dir, { clock, env: cleanEnv(t, env) })) };
}

/** The real service in this process, on a free port. Give `project` to serve one again. */
export async function startServer(t, options = {}) {
  const project = options.project ?? (await makeProject(t, options));
  const logLines = [];
  const log = pino({ level: "trace" }, { write: (line) => logLines.push(line) });
  const service = await serve({
    dir: project.dir,
    port: 0,
    clock: options.clock,
    env: cleanEnv(t, options.env),
    log,
  });
  let closed;
  const close = () => (closed ??= service.close());
  t.teardown(close);
  return { ...service, ...callersOf(t, service.url, project), project, dir: project.dir, logLines, close };
}

/** `holdout serve` as a process of its own, for tests that kill it. */
export async function startServerProcess(t, project, { port = 0, env } = {}) {
  const started = startCli(t, ["serve", project.dir, "--port", String(port)], { env });
  const [, url] = await printed(started, /is serving .* at (\S+)\n/);
  async function kill(signal = "SIGKILL") {
    started.child.kill(signal);
    return started.result;
  }
  return { ...started, ...callersOf(t, url, project), url, port: Number(new URL(url).port), kill };
}

function callersOf(t, url, { worker_token, owner_token }) {
  const worker = caller(t, url, worker_token);
  const owner = caller(t, url, owner_token);
  const addWorker = async (name, more) =>
    caller(t, url, (await owner.post("/v1/admin/workers", { name, ...more })).body.token);
  return { worker, owner, addWorker, submit: worker.submit };
}

/** Requests with one token. Each gives `{ status, headers, body }`. */
export function caller(t, url, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const request = (method) => async (path, body) =>
    reply(await fetch(url + path, { method, headers, body: body && JSON.stringify(body) }));
  const [get, post] = [request("GET"), request("POST")];

  /** Reserves and uploads `files` (or a zip's bytes), and gives the submission's id. */
  async function upload(files, input) {
    const { body } = await post("/v1/submissions", input);
    if (!body.upload_url) throw new Error(`Nothing to upload to: ${JSON.stringify(body)}`);
    await put(body.upload_url, files);
    return body.submission_id;
  }

  async function wait(id, task) {
    const query = new URLSearchParams({ wait_seconds: 50, ...(task && { task }) });
    for (;;) {
      const { submission } = (await get(`/v1/submissions/${id}?${query}`)).body;
      if (isFinal(submission.status)) return submission;
    }
  }

  async function mcp() {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }),
    );
    t.teardown(() => client.close());
    return client;
  }

  const submit = async (files, input) => wait(await upload(files, input), input?.task);
  return { token, headers, get, post, delete: request("DELETE"), upload, wait, submit, mcp };
}

export const put = async (url, files) =>
  reply(await fetch(url, { method: "PUT", body: Buffer.isBuffer(files) ? files : zipOf(files) }));

async function reply(response) {
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  return {
    status: response.status,
    headers: response.headers,
    body: await (isJson ? response.json() : response.text()),
  };
}
