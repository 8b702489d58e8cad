import { EventEmitter, once } from "node:events";
import { createServer, type Socket } from "node:net";
import type { RelayRoute } from "./relay.js";

/** The way to a port that a sandboxed command listens on. Both methods wait until it does. */
export interface InboundTunnel {
  route: RelayRoute;
  listening(signal: AbortSignal): Promise<void>;
  connect(signal: AbortSignal): Promise<Socket>;
}

export function createInboundTunnel(port: number): InboundTunnel {
  const spares: Socket[] = [];
  const offers = new EventEmitter().setMaxListeners(0);
  const server = createServer({ allowHalfOpen: true }, (spare) => {
    spares.push(spare);
    offers.emit("offer");
  });

  async function listening(signal: AbortSignal): Promise<void> {
    if (spares.length === 0) await once(offers, "offer", { signal });
  }

  async function connect(signal: AbortSignal): Promise<Socket> {
    for (;;) {
      const spare = spares.shift();
      spare?.write("!");
      if (spare) return spare;
      await listening(signal);
    }
  }

  return { route: { direction: "in", port, server }, listening, connect };
}
