/** `runner.port`: the deliverable is a server. If it dies, the harness's next connection starts it again. */
import { setMaxListeners } from "node:events";
import { createServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { createInboundTunnel, type InboundTunnel } from "../../relay/inbound-tunnel.js";
import { splice } from "../../relay/splice.js";
import type { Command } from "../../sandbox/types.js";
import { DAY_MS, SECOND_MS } from "../../support/clock.js";
import { sandboxLimits } from "../batch/batch.js";
import type { Link, StartContext } from "./link.js";

interface Served {
  tunnel: InboundTunnel;
  /** Aborts once it has ended. */
  alive: AbortSignal;
  stop(): void;
}

export function portLink(port: number, starting: StartContext): Link {
  let served: Served | undefined;

  function current(): Served {
    // Dying must not win it the whole batch's calls to a service again.
    if (!served || served.alive.aborted) served = serve(port, served ? { ...starting, tests: 1 } : starting);
    return served;
  }

  const watch = starting.watch && watchForSilence(starting.watch.seconds, () => served?.stop());

  function connect(harness: Socket): void {
    starting.starts.reached = true;
    const { tunnel, alive } = current();
    tunnel.connect(alive).then(
      (deliverable) => {
        splice(harness, deliverable);
        watch?.(harness, deliverable);
      },
      () => harness.destroy(),
    );
  }

  return {
    route: { direction: "out", port, server: createServer({ allowHalfOpen: true }, connect) },
    start() {
      const { tunnel, alive } = current();
      return tunnel.listening(alive).then(
        () => true,
        () => false,
      );
    },
  };
}

/** A server has hung when a connection is open, and nothing has passed on any for `seconds`. */
function watchForSilence(
  seconds: number,
  onHang: () => void,
): (harness: Duplex, deliverable: Duplex) => void {
  const open = new Set<Duplex>();
  const timer = setTimeout(() => open.size > 0 && onHang(), seconds * SECOND_MS).unref();
  return (harness, deliverable) => {
    open.add(harness);
    timer.refresh();
    for (const side of [harness, deliverable])
      side.on("data", () => timer.refresh()).once("close", () => open.delete(harness));
  };
}

function serve(port: number, starting: StartContext): Served {
  const { sandbox, relay, limits, tests, starts } = starting;
  const tunnel = createInboundTunnel(port);
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  const command: Command = {
    ...starting.command,
    env: { PORT: String(port) },
    access: { as: "deliverable", tests },
    limits: sandboxLimits(limits, limits.startup_seconds + limits.test_seconds),
    logStdout: true,
  };
  let stop = (): void => {};
  const ended = relay.withRoutes(command, [tunnel.route], (bridged) => {
    const running = sandbox.start(bridged);
    stop = () => {
      life.abort(); // at once, so that the next connection starts another
      running.stop();
    };
    // From then on, the harness's time bounds it.
    tunnel.listening(life.signal).then(
      () => running.allow(DAY_MS),
      () => {},
    );
    return starts.endOf(running);
  });
  void starts.track(ended).finally(() => life.abort());
  return { tunnel, alive: life.signal, stop: () => stop() };
}
