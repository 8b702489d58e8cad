import { join } from "node:path";
import { Redis } from "ioredis";
import { findProgram } from "#server/sandbox/bubblewrap.js";
import { startProcess } from "#server/support/process.js";
import { cleanEnv, printed } from "./cli.js";
import { tempDir } from "./files.js";
import { freePort } from "./wait.js";

/** Valkey where it is installed. Debian's own package is Redis. */
const SERVER = findProgram("valkey-server", process.env) ?? "redis-server";

/** A real Valkey or Redis that saves nothing, on a free port and a Unix socket. `flags` may depend on the port. */
export async function startRedis(t, flags = (port) => ["--port", port]) {
  const [dir, port] = [tempDir(t), String(await freePort())];
  const socket = join(dir, "redis.sock");
  const argv = [SERVER, "--bind", "127.0.0.1", "--unixsocket", socket, "--save", "", ...flags(port)];
  let server;

  async function start() {
    server = startProcess(argv, { cwd: dir, env: cleanEnv(t) });
    await printed(server, /ready to accept connections/i);
  }

  async function kill() {
    server.child.kill("SIGKILL");
    await server.result;
  }

  function client() {
    const redis = new Redis({ path: socket }).on("error", () => {});
    t.teardown(() => redis.disconnect());
    return redis;
  }

  await start();
  t.teardown(kill);
  return { url: `redis://127.0.0.1:${port}`, port, socket, start, kill, client };
}
