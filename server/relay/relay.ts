/**
 * The one way in or out of a sandbox, which itself stays off the network.
 *
 *   command ─ loopback port ─ bridge ┊ Unix socket ─ a server in this process
 *
 * Each socket is made for one command and mounted into that sandbox alone, so whoever connects is known
 * without a credential. What gets through is decided by the server behind it.
 */
import { once } from "node:events";
import { closeSync, copyFileSync, openSync, writeFileSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { join } from "node:path";
import { NODE_BIN } from "../sandbox/host-paths.js";
import type { Command, Mount, Sandbox } from "../sandbox/types.js";
import { memoize } from "../support/memoize.js";
import type { PortForward } from "./bridge.js";

/** `server` is not yet listening. A route with a `path` is the bare socket, for a program of ours. */
export type RelayRoute = { server: Server } & (Omit<PortForward, "socket"> | { path: string });

export interface Relay {
  /** Calls `use` with `command` as it must be started, and closes the routes when that is done. */
  withRoutes<Result>(
    command: Command,
    routes: readonly RelayRoute[],
    use: (command: Command) => Promise<Result>,
  ): Promise<Result>;
}

const BRIDGE_DIR = "/run/holdout/bridge";
const MAX_CONNECTIONS = 256;

export function createRelay(sandbox: Sandbox): Relay {
  let lastSocket = 0;

  const folders = memoize(async () => {
    const [bridge, sockets] = [await sandbox.scratch(), await sandbox.scratch()];
    for (const file of ["bridge.js", "splice.js"])
      copyFileSync(join(import.meta.dirname, file), join(bridge.path, file));
    writeFileSync(join(bridge.path, "package.json"), '{"type":"module"}');
    await Promise.all([bridge.share(), sockets.share()]);
    return { bridge: bridge.path, sockets: sockets.path };
  });

  return {
    async withRoutes(command, routes, use) {
      const { bridge, sockets } = await folders();
      // A socket's path may be only 107 bytes long, and the folder's alone could be longer.
      const folder = openSync(sockets, "r");
      const closers = routes.map(({ server }) => closerOf(server));
      try {
        const mounts: Mount[] = [];
        const forwards: PortForward[] = [];
        for (const { server, ...route } of routes) {
          const name = `${++lastSocket}.sock`;
          await once(
            server.listen({ path: `/proc/self/fd/${folder}/${name}`, writableAll: true }),
            "listening",
          );
          const target = "path" in route ? route.path : `/run/holdout/port-${route.port}.sock`;
          mounts.push({ source: join(sockets, name), target });
          if ("port" in route) forwards.push({ ...route, socket: target });
        }
        return await use(
          bridged({ ...command, mounts: [...(command.mounts ?? []), ...mounts] }, forwards, bridge),
        );
      } finally {
        for (const close of closers) close();
        closeSync(folder);
      }
    },
  };
}

function bridged(command: Command, forwards: PortForward[], bridge: string): Command {
  if (forwards.length === 0) return command;
  const argv = [`${NODE_BIN}/node`, "--v8-pool-size=1", `${BRIDGE_DIR}/bridge.js`, JSON.stringify(forwards)];
  return {
    ...command,
    mounts: [...(command.mounts ?? []), { source: bridge, target: BRIDGE_DIR }],
    companions: [...(command.companions ?? []), argv],
  };
}

function closerOf(server: Server): () => void {
  const connections = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.prependListener("connection", (connection) => {
    connections.add(connection);
    connection.on("error", () => {}); // a sandbox may die at any moment
    connection.once("close", () => connections.delete(connection));
  });
  return () => {
    server.close();
    for (const connection of connections) connection.destroy();
  };
}
