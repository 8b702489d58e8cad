/** Real accounts' logins, with the real Claude Code. Every key is made up, and every server is a mock on loopback. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { z } from "zod";
import { createConfinement } from "#clients/workspace/confinement.js";
import { claudeStatus } from "#server/loops/index.js";
import { launch } from "#server/loops/performers/launch.js";
import { parseRole } from "#server/loops/role.js";
import { toolbox } from "#server/protocol/operation.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { loopFiles, roleFile, startEngine } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { makeProject } from "../support/server.js";

t.setTimeout(300_000);

const DONE = { output: {} };
const look = { name: "look", summary: "Looks.", input: z.object({}), output: z.object({}), run: () => ({}) };
const model = await startModel(t, {});

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const proxied = [];
const refusing = createServer(
  (request, response) => (proxied.push(request.url), response.writeHead(502).end()),
);
refusing.on("connect", (request, socket) => (proxied.push(request.url), socket.destroy()));
const HTTPS_PROXY = await listen(t, refusing);

/** With these, a cloud's SDK asks no metadata server for credentials. */
const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };

/** An environment with no key, whose home holds `files`. */
const homeWith = (t, files, env) => ({
  ...model.env,
  ...NO_METADATA,
  HTTPS_PROXY,
  ANTHROPIC_API_KEY: undefined,
  HOME: tempDir(t, files),
  ...env,
});
const settings = (fields) => ({ ".claude/settings.json": JSON.stringify(fields) });

function runPoets(t, env, { replies = DONE, count = 1, confined = false, role } = {}) {
  model.roles.poet = replies;
  model.requests.length = 0;
  const { claude } = model;
  const confine = () => createConfinement({ env, claude, hidden: [] }).workplace({ scratchDir: tempDir(t) });
  const body = `return parallel(Array(${count}).fill(() => agent({}, { agentType: "poet" })));`;
  const { engine } = startEngine(t, {
    files: { ...loopFiles("main", body), ...roleFile("poet", {}, role) },
    side: { name: "worker", prepare: confined ? confine : () => ({ toolbox: toolbox([look], {}) }) },
    claude,
    env,
  });
  return engine.run({ loop: "main", timeoutMs: 120_000 });
}

await t.test("a role's tools are not reached through the proxy", async (t) => {
  const env = { ...model.env, HTTPS_PROXY, no_proxy: "localhost" };
  t.has(await runPoets(t, env, { replies: [{ tool: "look" }, DONE] }), { status: "done" });
  t.same(
    proxied.filter((url) => url.includes("127.0.0.1")),
    [],
  );
});

await t.test("a login in the owner's settings reaches a role, and nothing else of them does", async (t) => {
  const files = settings({
    apiKeyHelper: 'echo x >> calls; echo "sk-$(wc -l < calls)-$VAULT"',
    env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_CUSTOM_HEADERS: "x-team: blue" },
    hooks: { SessionStart: [{ hooks: [{ type: "command", command: "echo HOOK-MARKER" }] }] },
  });
  const env = homeWith(t, files, { ANTHROPIC_BASE_URL: `${model.url}/wrong`, VAULT: "vault" });
  const replies = ({ turn, headers }) =>
    turn === 0 ? { text: "Wait." } : headers["x-api-key"] === "sk-1-vault" ? { status: 401 } : DONE;
  t.has(
    await runPoets(t, env, { replies, confined: true }),
    { status: "done" },
    "a key that expires is fetched again",
  );
  t.has(model.requests.at(-1).headers, { "x-api-key": "sk-2-vault", "x-team": "blue" });
  t.notMatch(JSON.stringify(model.requests), "HOOK-MARKER");
  t.equal(await claudeStatus(model.claude, env), "signed_in");

  for (const text of ['{"apiKeyHelper": "exit 1"}', '{"env": ']) {
    const broken = homeWith(t, { ".claude/settings.json": text });
    t.match((await runPoets(t, broken)).failure, { kind: "claude_unavailable", message: /settings/ });
    t.equal(await claudeStatus(model.claude, broken), "signed_out");
  }
});

await t.test("sandboxed roles renew a subscription's single-use token once", async (t) => {
  const keys = tempDir(t);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(keys, name));
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const renewals = [];
  const provider = createTlsServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    async (request, response) => {
      if (!request.url.endsWith("/oauth/token")) return response.writeHead(404).end();
      const isFirst = renewals.push((await json(request)).refresh_token) === 1;
      await sleep(1000);
      const renewed = {
        access_token: "new",
        refresh_token: "second",
        expires_in: 36_000,
        scope: "user:inference",
      };
      response.writeHead(isFirst ? 200 : 400, { "content-type": "application/json" });
      response.end(JSON.stringify(isFirst ? renewed : { error: "invalid_grant" }));
    },
  );
  const proxy = createServer().on("connect", (_request, socket) => {
    t.teardown(() => void socket.destroy());
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    provider.emit("connection", socket);
  });
  const viaProxy = { HTTPS_PROXY: await listen(t, proxy), NODE_EXTRA_CA_CERTS: cert };
  const claudeAiOauth = {
    accessToken: "old",
    refreshToken: "first",
    expiresAt: 1,
    scopes: ["user:inference"],
  };
  const expired = () =>
    homeWith(t, { ".claude/.credentials.json": JSON.stringify({ claudeAiOauth }) }, viaProxy);

  const env = expired();
  t.has(await runPoets(t, env, { count: 3, confined: true }), { status: "done", failure: null });
  t.same(renewals, ["first"]);
  t.match(
    readFileSync(join(env.HOME, ".claude/.credentials.json"), "utf8"),
    "second",
    "the owner's login goes on",
  );

  const { failure } = await runPoets(t, expired());
  t.match(
    failure,
    { kind: "claude_unavailable", message: /expired/ },
    "one that cannot be renewed is no outage",
  );
});

await t.test("a sandboxed role finds its cloud's credentials, and fails at once without any", async (t) => {
  const signatures = [];
  const bedrock = createServer(
    ({ headers }, response) => (signatures.push(headers.authorization), response.writeHead(403).end("{}")),
  );
  const url = await listen(t, bedrock);
  const cloud = {
    CLAUDE_CODE_USE_BEDROCK: "1",
    AWS_REGION: "us-east-1",
    ANTHROPIC_BEDROCK_BASE_URL: url,
    AWS_ENDPOINT_URL: url,
  };
  const aws = {
    ".aws/credentials": "[default]\naws_access_key_id = FROMFILE\naws_secret_access_key = made-up\n",
  };
  await runPoets(t, homeWith(t, { ...aws, ...settings({ env: cloud }) }), { confined: true });
  t.match(signatures.at(-1), "Credential=FROMFILE/");

  const exported = JSON.stringify({ Credentials: { AccessKeyId: "EXPORTED", SecretAccessKey: "made-up" } });
  await runPoets(t, homeWith(t, settings({ awsCredentialExport: `echo '${exported}'` }), cloud));
  t.match(signatures.at(-1), "Credential=EXPORTED/");

  t.match((await runPoets(t, homeWith(t, {}, cloud))).failure, {
    kind: "claude_unavailable",
    message: /AWS credentials/,
  });
});

await t.test(
  "a sandbox shows Google's key and the client certificate, and no unused cloud's files",
  async (t) => {
    const files = {
      ".config/gcloud/application_default_credentials.json": "GOOGLE ",
      "client.pem": "CLIENT ",
      ".aws/credentials": "AWS",
    };
    const env = homeWith(t, files, { CLAUDE_CODE_USE_VERTEX: "1" });
    env.CLAUDE_CODE_CLIENT_CERT = join(env.HOME, "client.pem");
    const { wrap } = await createConfinement({ env, claude: model.claude, hidden: [] }).workplace({
      scratchDir: tempDir(t),
    });
    const [program, ...args] = wrap([
      "sh",
      "-c",
      'cat "$@" ~/.aws/credentials; true',
      "sh",
      ...Object.keys(files).map((name) => join(env.HOME, name)),
    ]);
    t.equal(execFileSync(program, args, { env: {}, encoding: "utf8", stdio: "pipe" }), "GOOGLE CLIENT ");
  },
);

await t.test(
  "gateways' switches are handed on, and a cloud's keys only to a provider on that cloud",
  async (t) => {
    const handed = (env) => launch([], env, {}).options.env;
    const switches = [
      "DISABLE_EXPERIMENTAL_BETAS",
      "MAX_OUTPUT_TOKENS",
      "CERT_STORE",
      "PROXY_RESOLVES_HOSTS",
    ];
    for (const name of switches.map((each) => `CLAUDE_CODE_${each}`))
      t.equal(handed({ [name]: "1" })[name], "1");
    const keys = (provider, value = "1") =>
      Object.keys(handed({ [`CLAUDE_CODE_USE_${provider}`]: value, AWS_KEY: "a", GOOGLE_KEY: "g" })).filter(
        (name) => name.endsWith("_KEY"),
      );
    t.same(
      ["MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"].map((provider) => keys(provider)),
      [["AWS_KEY"], ["AWS_KEY"], ["GOOGLE_KEY"]],
    );
    t.same(keys("BEDROCK", "0"), []);
  },
);

await t.test("an old Claude Code is named as that", async (t) => {
  const old = `case $1 in --version) echo "2.1.99 (Claude Code)";; *) echo "error: unknown option '--restricted'" >&2; exit 1;; esac`;
  const claude = ["sh", "-c", old, "sh"];
  t.equal(await claudeStatus(claude, model.env), "outdated");
  const files = { ...loopFiles("main", `return agent({}, { agentType: "poet" });`), ...roleFile("poet") };
  const { failure } = await startEngine(t, { files, claude, env: model.env }).engine.run({ loop: "main" });
  t.match(failure, { kind: "claude_unavailable", message: /older than 2\.1\.248.*claude update/ });
});

await t.test("a schema that the API would refuse is refused when its role is read", async (t) => {
  const read = (fields) => () => parseRole(Object.values(roleFile("poet", {}, fields))[0], "poet.md");
  const union = { type: "object", anyOf: [{ required: ["a"] }, { required: ["b"] }] };
  t.throws(read({ output: union }), /no anyOf at the top/);
  t.throws(read({ output: { type: "object", properties: { "two words": {} } } }), /"two words"/);
  t.doesNotThrow(read({ output: union, command: ["true"] }), "a command sends nothing to the API");
});

await t.test("doctor tries a role as a review would", async (t) => {
  const { dir } = await makeProject(t, {
    sheet: { review: { claude: model.claude, loop: "submission-review" } },
  });
  async function finding(reply) {
    model.roles.default = reply;
    model.requests.length = 0;
    const { checks } = (await cli(t, ["doctor", dir, "--json"], { env: model.env })).json();
    return checks.find(({ name }) => name === "claude");
  }
  t.match(await finding({ tool: "ping" }), { status: "ok", message: /It answered as/ });
  t.equal(model.requests.length, 1, "one turn, since all the roles have one model");
  t.match(model.requests[0], {
    tools: { length: 2 },
    input: { task: readFileSync(join(dir, "task.md"), "utf8") },
  });
  t.match(await finding({ status: 401 }), { status: "fault", message: /signed in\. But the role .* fails/ });
  t.match(await finding({ status: 500 }), { status: "warning" });
});
