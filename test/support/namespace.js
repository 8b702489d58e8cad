/** A network namespace with nothing but its own loopback, and single ports joined to it through Unix sockets. */
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { startProcess } from "#server/support/process.js";
import { cleanEnv, HOLDOUT, printed } from "./cli.js";
import { tempDir } from "./files.js";

/** Options for a test that makes one. */
export const needsNamespaces = {
  skip:
    spawnSync("unshare", ["--net", "ip", "link", "set", "lo", "up"]).status !== 0 &&
    "making a network namespace needs root and iproute2",
};

/** Passes each connection at `from` on to `to`. `onReply` sees what comes back, and drops it by returning false. */
export async function forward(from, to, onReply = () => true) {
  const server = createServer((near) => {
    const far = connect(to);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).on("end", () => near.end());
    far.on("data", (chunk) => (onReply(chunk) ? near.write(chunk) : near.destroy()));
  });
  await once(server.listen(from), "listening");
  return server;
}

const loopback = (port) => ({ host: "127.0.0.1", port });

const HOLD = `
  const { forward } = await import(${JSON.stringify(import.meta.url)});
  for (const [from, to] of JSON.parse(process.argv[1])) await forward(from, to);
  console.log("ready");`;

/** `reaches` gives, by port inside, the Unix socket that it leads to. `offers` is the reverse. */
export async function makeNamespace(t, { reaches = {}, offers = {} }) {
  const links = [
    ...Object.entries(reaches).map(([port, socket]) => [loopback(port), socket]),
    ...Object.entries(offers).map(([port, socket]) => [socket, loopback(port)]),
  ];
  function start(argv, { env, ...options } = {}) {
    const running = startProcess(argv, { ...options, env: cleanEnv(t, env) });
    t.teardown(() => (running.stop(), running.result));
    return running;
  }
  const hold = [process.execPath, "--input-type=module", "-e", HOLD, JSON.stringify(links)];
  const holder = start(["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...hold]);
  await printed(holder, /ready/);
  const enter = (argv, options) =>
    start(["nsenter", `--net=/proc/${holder.child.pid}/ns/net`, ...argv], options);
  return { enter, holdout: (args, options) => enter([...HOLDOUT, ...args], options) };
}

/** A Unix socket that leads to `to`, for as long as the test lasts. */
export async function socketTo(t, to, onReply) {
  const socket = join(tempDir(t), "socket");
  const server = await forward(socket, to, onReply);
  t.teardown(() => void server.close());
  return socket;
}
