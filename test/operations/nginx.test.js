import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { runProcess } from "#server/support/process.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { HOST, startNginx } from "../support/nginx.js";
import { RIGHT, startServer } from "../support/server.js";
import { freePort, until } from "../support/wait.js";

const port = await freePort();
const publicUrl = `https://${HOST}:${port}/holdout`;
const { url, worker } = await startServer(t, { sheet: { server: { public_url: publicUrl } } });

const dir = await startNginx(t, { port, url });
const env = cleanEnv(t);
writeFiles(dir, {
  // The name is made up, so Node is told that it means this machine.
  "resolve.cjs": `const dns = require("node:dns"), { lookup } = dns;
    dns.lookup = (_name, ...rest) => lookup("127.0.0.1", ...rest);`,
});

async function curl(path, ...more) {
  const reach = ["--cacert", join(dir, "fullchain.pem"), "--resolve", `${HOST}:${port}:127.0.0.1`];
  const token = ["-H", `Authorization: ${worker.headers.authorization}`];
  return (
    await runProcess(["curl", "-sf", ...reach, ...token, ...more, new URL(path, `${publicUrl}/`).href], {
      env,
    })
  ).stdout;
}
await until(() => curl("health"));

await t.test("the public host is accepted over MCP, and upload URLs use it", async (t) => {
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "submit" } };
  const { result } = JSON.parse(await curl("mcp", "--json", JSON.stringify(call)));
  t.ok(result.structuredContent.upload_url.startsWith(`${publicUrl}/upload/`));
});

await t.test(
  "a zip larger than nginx's default limit gets its verdict, and its URL is not logged",
  async (t) => {
    const folder = tempDir(t, { ...RIGHT, "noise.bin": randomBytes(3_000_000) });
    const { json } = await cli(t, ["submit", folder, "--wait", "--json"], {
      env: {
        HOLDOUT_URL: publicUrl,
        HOLDOUT_TOKEN: worker.token,
        NODE_EXTRA_CA_CERTS: join(dir, "fullchain.pem"),
        NODE_OPTIONS: `--require ${join(dir, "resolve.cjs")}`,
      },
    });
    t.has(json(), { status: "tested", tests: { passed: 3 } });
    const log = readFileSync(join(dir, "access.log"), "utf8");
    t.match(log, /v1\/submissions/);
    t.notMatch(log, /holdout_upload/);
  },
);

await t.test("the API viewer works under the sub-path", async (t) => {
  t.same(JSON.parse(await curl("openapi.json")).servers, [{ url: "/holdout" }]);
  const [, script] = /src="([^"]*swagger-ui-bundle\.js)"/.exec(await curl("docs"));
  t.match(await curl(script), /SwaggerUIBundle/);
});
