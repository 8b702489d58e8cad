import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import t from "tap";
import { create as tar } from "tar";
import { installEnv } from "#server/relay/install-env.js";
import { createRelayedSandbox } from "#server/relay/relayed-sandbox.js";
import { CERTIFICATES, hostCertificates, writeEtc } from "#server/sandbox/etc.js";
import { Sheet } from "#server/task/sheet.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";
import { startStandIn } from "../support/stand-in.js";
import { zipOf } from "../support/zip.js";

const manifest = { name: "shout", version: "1.0.0" };
const source = tempDir(t, {
  "package/package.json": JSON.stringify(manifest),
  "package/index.js": `module.exports = (text) => text.toUpperCase();`,
});
const tarball = await buffer(tar({ cwd: source, gzip: true }, ["package"]));
const wheel = zipOf({
  "whisper.py": "",
  "whisper-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: whisper\nVersion: 1.0\n",
  "whisper-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  "whisper-1.0.dist-info/RECORD": "",
});

const registry = await startStandIn(t, ({ url }) => {
  if (url.endsWith(".tgz")) return { body: tarball };
  if (url.endsWith(".whl")) return { body: wheel };
  return {
    headers: { "content-type": "text/html" },
    body: '<a href="/whisper-1.0-py3-none-any.whl">whisper</a>',
  };
});
const unlisted = await startStandIn(t);
const server = await startServer(t, {
  sheet: { runtime: { install_hosts: [registry.host] }, review: { show_output: "always" } },
});
const { runtimes } = (await server.worker.get("/v1/requirements")).body.runtime_environment;

const deliverable = (install, run, files) => ({
  "USAGE.md": `---\ninstall: ${JSON.stringify(install)}\nrun: ${JSON.stringify(run)}\n---\n`,
  ...files,
});

/** Prints the status that the proxy gives for each host: asked plainly, then through a tunnel. */
const ASK = `import http.client, os, sys
for host in sys.argv[1:]:
    for method, target in [("GET", f"http://{host}/health"), ("CONNECT", host)]:
        proxy = http.client.HTTPConnection(os.environ["HTTP_PROXY"][7:])
        proxy.request(method, target)
        print(proxy.getresponse().status, end=" ")`;

function installerOf(t, install_hosts, env) {
  const sandbox = createRelayedSandbox({ runtime: { install_hosts } }, cleanEnv(t, env));
  t.teardown(() => sandbox.close());
  const limits = { timeMs: 30_000, memoryMb: 512, processes: 128 };
  return (command) => sandbox.run({ command, access: { as: "install" }, limits });
}

await t.test("npm ci works, and the registry is gone during tests", async (t) => {
  const dependencies = { shout: "1.0.0" };
  const packages = {
    "": { dependencies },
    "node_modules/shout": { ...manifest, resolved: `${registry.url}/shout.tgz` },
  };
  const files = {
    "package.json": JSON.stringify({ dependencies }),
    "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
    "main.js": `console.log(require("shout")(require("fs").readFileSync(0, "utf8")));`,
    "ask.py": ASK,
  };
  const run = `python3 -S ask.py ${registry.host} 2>/dev/null; node main.js`;
  t.has(await server.submit(deliverable("npm ci", run, files)), { tests: { passed: 3 } });
  t.same(
    registry.requests.map(({ url }) => url),
    ["/shout.tgz"],
  );
});

await t.test(
  "so does pip install",
  { skip: !runtimes.some(({ name }) => name === "pip3") && "needs pip" },
  async (t) => {
    const install = `pip3 install --disable-pip-version-check --index-url ${registry.url}/simple --target lib whisper`;
    t.has(await server.submit(deliverable(install, "test -f lib/whisper.py && tr a-z A-Z")), {
      tests: { passed: 3 },
    });
  },
);

await t.test(
  "Maven goes through the proxy",
  { skip: !existsSync("/usr/bin/mvn") && "needs Maven" },
  async (t) => {
    const mirror = await startStandIn(t, () => ({ status: 404 }));
    const settings = `<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>${mirror.url}</url></mirror></mirrors></settings>`;
    const { log } = await installerOf(t, [mirror.host])(
      `echo '${settings}' >s.xml; mvn -B -s s.xml some:plugin:1:goal >&2`,
    );
    t.match(mirror.requests[0]?.url ?? log, /^\/some\/plugin\/1\//);
  },
);

await t.test("uv is told of pip's mirror, unless the sheet names another", async (t) => {
  const own = { PIP_INDEX_URL: "https://mirror.test/simple" };
  t.equal(installEnv(own).UV_DEFAULT_INDEX, own.PIP_INDEX_URL);
  t.equal(installEnv({ ...own, UV_DEFAULT_INDEX: "other" }).UV_DEFAULT_INDEX, "other");
});

await t.test("a host's certificate authorities are found where Fedora keeps them", async (t) => {
  const fedora = tempDir(t, { "pki/ca-trust/extracted/pem/tls-ca-bundle.pem": "the company's" });
  const root = tempDir(t);
  await writeEtc(join(root, "etc"), hostCertificates(fedora));
  t.equal(readFileSync(join(root, CERTIFICATES), "utf8"), "the company's");
});

await t.test("an unlisted host is refused, the validator's own port among them", async (t) => {
  const hosts = [registry.host, unlisted.host, new URL(server.url).host].join(" ");
  const { reason } = await server.submit(
    deliverable(`python3 -S ask.py ${hosts}; exit 1`, "cat", { "ask.py": ASK }),
  );
  t.match(reason, "200 200 403 403 403 403");
  t.same(unlisted.requests, []);
});

await t.test("an install goes through the proxy that the server's own npm names", async (t) => {
  const asked = [];
  const note = ({ method, url, headers }) => asked.push([method, url, headers["proxy-authorization"]]);
  const outer = createServer((request, response) => response.end(void note(request)));
  outer.on("connect", (request, socket) => note(request) && socket.end("HTTP/1.1 200 OK\r\n\r\n"));
  await once(outer.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => outer.close());

  // The registry's address in a spelling that does not go directly, as 127.0.0.1 does.
  const far = `[::ffff:7f00:1]:${registry.port}`;
  const HOME = tempDir(t, { ".npmrc": `https-proxy=http://me:p%40ss@127.0.0.1:${outer.address().port}` });
  const install = installerOf(t, [far, registry.host], { HOME });
  const { stdout } = await install(["python3", "-S", "-c", ASK, far, registry.host, unlisted.host]);
  t.equal(stdout.toString(), "200 200 200 200 403 403 ");
  const login = `Basic ${btoa("me:p@ss")}`;
  t.same(asked, [
    ["GET", `http://${far}/health`, login],
    ["CONNECT", far, login],
  ]);
});

await t.test("a registry that is down is our fault, unless the install does without it", async (t) => {
  const gone = createServer();
  await once(gone.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${gone.address().port}`;
  gone.close();
  const ask = (exitCode) => `python3 -S -c '${ASK}' ${host}; exit ${exitCode}`;

  const install = installerOf(t, [host]);
  await t.rejects(install(ask(1)), { code: "unreachable" });
  t.has(await install(ask(0)), { exitCode: 0 });
  t.has(await install("exit 1"), { exitCode: 1 });
  t.has(await installerOf(t, [host, registry.host])(ask(1)), { exitCode: 1 }, "one closed port is no outage");
});

await t.test("an entry that is no host is refused in the sheet", async (t) => {
  const parse = (host) =>
    Sheet.safeParse({ benchmark: { tests: "x" }, runtime: { install_hosts: [host] } }).success;
  t.same(["pypi.org", "https://mirror.test:8443/npm/", "*.org", "two words"].map(parse), [
    true,
    true,
    false,
    false,
  ]);
});
