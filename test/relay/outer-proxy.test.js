import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import t from "tap";
import { createUpstream } from "#server/relay/services/upstream.js";
import { splice } from "#server/relay/splice.js";
import { Service } from "#server/task/settings/services.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startStandIn } from "../support/stand-in.js";

/** Loopback, in a spelling that is not reached directly as 127.0.0.1 is. */
const FAR = "[::ffff:7f00:1]";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  return server.address().port;
}

await t.test("the relay reaches a service through the proxy, unless NO_PROXY names it", async (t) => {
  const proxy = await startStandIn(t, () => ({ body: "proxied" }));
  const direct = await startStandIn(t, () => ({ body: "direct" }));
  const service = Service.parse({ url: `http://${FAR}:${direct.port}`, paths: ["GET /ask"] });
  const call = { method: "GET", path: "/ask", search: "", headers: {} };
  const ask = async (env) =>
    String(
      (await createUpstream("far", service, undefined, env).send(call, AbortSignal.timeout(60_000), () => {}))
        .body,
    );
  t.equal(await ask({ HTTP_PROXY: proxy.url }), "proxied");
  t.equal(proxy.requests[0].url, `${service.url}/ask`);
  t.equal(await ask({ HTTP_PROXY: proxy.url, NO_PROXY: `example.org, ${FAR}` }), "direct");
});

await t.test("the client reaches a validator through HTTPS_PROXY", async (t) => {
  const dir = tempDir(t);
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=validator.invalid";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
  const refusal = JSON.stringify({ code: "unauthorized", message: "Heard you.", hint: "" });
  const port = await listen(
    createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) }, (_request, response) =>
      response.writeHead(401).end(refusal),
    ),
  );
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, connect(port, "127.0.0.1"));
  });
  const env = {
    HTTPS_PROXY: `http://me:p%40ss@127.0.0.1:${await listen(proxy)}`,
    NODE_EXTRA_CA_CERTS: cert,
    HOLDOUT_URL: "https://validator.invalid",
    HOLDOUT_TOKEN: "made-up",
  };
  t.match((await cli(t, ["status"], { env })).stderr, "Heard you.");
  t.same(tunnels[0], ["validator.invalid:443", `Basic ${btoa("me:p@ss")}`]);
});
