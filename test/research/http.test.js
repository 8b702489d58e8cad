import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import Provider from "oidc-provider";
import t from "tap";
import { discoverIssuer, issuedTokens } from "#clients/research/oidc.js";
import { cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { gitRepo } from "../support/git.js";
import { overHttp, runUpTo } from "./support.js";

async function serve(t, cwd, ...flags) {
  const [url] = await printed(
    startCli(t, ["research", "serve", "--port", "0", ...flags], { cwd }),
    /http:\S+\/mcp/,
  );
  return url;
}

const ping = (url, token) =>
  fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
  });

const signingKey = async () => (await generateKeyPair("RS256", { extractable: true })).privateKey;

/** A real provider. Each client is its own subject, and the client `late` gets tokens that have expired. */
async function startProvider(t) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.teardown(() => server.close());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const client = {
    client_secret: "made-up",
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  };
  const provider = new Provider(issuer, {
    clients: ["analyst", "critic", "late", "stranger"].map((client_id) => ({ ...client, client_id })),
    jwks: { keys: [await exportJWK(await signingKey())] },
    ttl: { ClientCredentials: 600 },
    formats: {
      customizers: {
        jwt: (_context, { clientId }, { payload }) => {
          if (clientId === "late") payload.exp = payload.iat - 120;
        },
      },
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_context, audience) => ({ scope: "", audience, accessTokenFormat: "jwt" }),
      },
    },
  });
  server.on("request", provider.callback());

  async function tokenFor(client_id, resource) {
    const body = new URLSearchParams({ grant_type: "client_credentials", resource });
    const headers = { authorization: `Basic ${btoa(`${client_id}:made-up`)}` };
    const { access_token } = await (await fetch(`${issuer}/token`, { method: "POST", headers, body })).json();
    if (!access_token) throw new Error(`The provider gave ${client_id} no token.`);
    return access_token;
  }
  return { issuer, tokenFor };
}

async function criticMustBeSomeoneElse(t, url, analystToken, criticToken) {
  const [analyst, critic] = [await overHttp(t, url, analystToken), await overHttp(t, url, criticToken)];
  await analyst.call("save_analysis", { content: "It is chance.", author: "a model" });
  t.has(await analyst.call("save_critique", { content: "Fine.", author: "another name" }), {
    code: "forbidden",
  });
  t.has(await critic.call("save_critique", { content: "One seed.", author: "a model" }), {
    status: "CRITIQUED",
  });
  await critic.call("complete_run");
  const { provenance } = await critic.call("get_latest_run", { status: "COMPLETED" });
  t.has(provenance, { analysis_identity: "analyst", critique_identity: "critic" });
}

await t.test("as a resource server for an OIDC issuer", async (t) => {
  const dir = gitRepo(t);
  await runUpTo(dir, "RESULTS_READY");
  const { issuer, tokenFor } = await startProvider(t);
  const url = await serve(
    t,
    dir,
    "--issuer",
    issuer,
    ...["analyst", "critic", "late"].flatMap((sub) => ["--subject", sub]),
  );

  const challenge = await ping(url);
  t.equal(challenge.status, 401);
  const [, metadata] = /resource_metadata="(.+)"/.exec(challenge.headers.get("www-authenticate"));
  for (const address of [metadata, `${metadata}/mcp`]) {
    t.has(await (await fetch(address)).json(), { resource: url, authorization_servers: [issuer] });
  }

  const claims = { iss: issuer, aud: url, sub: "analyst", exp: 4e9 };
  const forged = await new SignJWT(claims).setProtectedHeader({ alg: "RS256" }).sign(await signingKey());
  const refused = [
    [await tokenFor("analyst", "https://other.example.test/mcp"), 401, /"aud"/],
    [await tokenFor("late", url), 401, /"exp"/],
    [await tokenFor("stranger", url), 403, /stranger is not allowed/],
    [forged, 401, /signature/],
    ["nonsense", 401, /not valid/],
  ];
  for (const [token, status, message] of refused) {
    const response = await ping(url, token);
    t.match({ status: response.status, ...(await response.json()) }, { status, message });
  }
  await criticMustBeSomeoneElse(t, url, await tokenFor("analyst", url), await tokenFor("critic", url));
});

await t.test("an issuer with only RFC 8414 metadata, whose clock runs ahead", async (t) => {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const documents = { "/keys": { keys: [await exportJWK(publicKey)] } };
  const server = createServer(({ url }, response) =>
    response.writeHead(documents[url] ? 200 : 404).end(JSON.stringify(documents[url])),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.teardown(() => server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const iss = `${origin}/tenant`;
  documents["/.well-known/oauth-authorization-server/tenant"] = { issuer: iss, jwks_uri: `${origin}/keys` };

  const identify = issuedTokens(await discoverIssuer(iss), () => "us", ["analyst"]);
  const validIn = (seconds) =>
    new SignJWT({ iss, aud: "us", sub: "analyst", exp: 4e9, nbf: Date.now() / 1000 + seconds })
      .setProtectedHeader({ alg: "ES256" })
      .sign(privateKey);
  t.equal(await identify(await validIn(30)), "analyst");
  await t.rejects(identify(await validIn(600)), /"nbf"/);
  await t.rejects(discoverIssuer(`${origin}/other`), { code: "unreachable" });
});

await t.test("with bearer tokens", async (t) => {
  const dir = gitRepo(t);
  await runUpTo(dir, "RESULTS_READY");
  const [analyst, critic] = ["a", "c"].map((letter) => letter.repeat(32));
  const files = tempDir(t, {
    good: `analyst: ${analyst}\ncritic: ${critic}\n`,
    short: "analyst: guessable\n",
  });
  const url = await serve(t, dir, "--tokens", join(files, "good"));

  t.equal((await ping(url)).status, 401);
  t.equal((await ping(url, "b".repeat(32))).status, 401);
  t.same(await (await fetch(new URL("/healthz", url))).json(), { status: "ok" });
  await criticMustBeSomeoneElse(t, url, analyst, critic);

  const refused = await cli(t, ["research", "serve", "--port", "0", "--tokens", join(files, "short")], {
    cwd: dir,
  });
  t.match(refused, { exitCode: 2, stderr: /short:1: analyst: must be 32/ });
});

await t.test("with neither, only on loopback", async (t) => {
  const cwd = gitRepo(t);
  for (const flags of [
    ["--host", "0.0.0.0"],
    ["--public-url", "https://research.example.test"],
  ]) {
    const refused = await cli(t, ["research", "serve", "--port", "0", ...flags], { cwd });
    t.match(refused, { exitCode: 2, stderr: /needs to know who is calling/ });
  }
  const url = await serve(t, cwd);
  t.has(await (await overHttp(t, url)).call("get_research_status"), { latest: null });
  const [rebound] = await once(
    request(url, { method: "POST", headers: { host: "other.example.test" } }).end(),
    "response",
  );
  t.equal(rebound.resume().statusCode, 403);
});
