/** The private MCP listener on loopback. A token opens one role's tools for one call, and nothing else. */
import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { bearerToken, createHttpApp } from "../../../protocol/http.js";
import { addMcpRoute, isLoopback } from "../../../protocol/mcp-http.js";
import type { Toolbox } from "../../../protocol/operation.js";
import { Refusal } from "../../../support/refusal.js";
import { MCP_SERVER } from "./command.js";

export interface Grant {
  url: string;
  token: string;
  revoke: () => void;
}

export type Listener = Awaited<ReturnType<typeof startListener>>;

export async function startListener(log: Logger) {
  const boxes = new Map<string, Toolbox>();
  const app = createHttpApp({ log, idleTimeoutMs: 0 });
  await addMcpRoute(app, {
    name: MCP_SERVER,
    allowsHost: isLoopback,
    authenticate(request) {
      const box = boxes.get(bearerToken(request) ?? "");
      if (box) return box;
      throw new Refusal(
        "unauthorized",
        "This token opens no tools.",
        "A token lasts for one call of a role.",
      );
    },
  });
  const address = await app.listen({
    host: "127.0.0.1",
    port: 0,
    listenTextResolver: () => "the roles' listener is up",
  });

  return {
    grant(box: Toolbox): Grant {
      const token = randomUUID();
      boxes.set(token, box);
      return { url: `${address}/mcp`, token, revoke: () => void boxes.delete(token) };
    },
    close: (): Promise<void> => app.close(),
  };
}
