/** One command's way to one service: it counts the calls, holds each to the rules, and passes it on. */
import { createServer, type IncomingMessage, type Server } from "node:http";
import pLimit from "p-limit";
import { MB } from "../../support/bytes.js";
import type { Service } from "../../task/settings/services.js";
import { errorReply, type ServiceReply } from "./reply.js";
import { checkedCall, Forbidden } from "./rules.js";
import type { Upstream } from "./upstream.js";

export interface ServiceProxyEvents {
  /** The command made one call more than it may. */
  onCap(): void;
  onOutage(error: unknown): void;
  onDelay(timeMs: number): void;
}

export interface ServiceProxy {
  server: Server;
  /** Whether a call is unanswered, or was given up: the service may then be hanging. */
  hasUnanswered(): boolean;
}

const MAX_BODY_BYTES = 8 * MB;
/** With the two limits on size, this bounds the memory that one sandbox can make us hold. */
const MAX_AT_ONCE = 16;

export function createServiceProxy(
  service: Service,
  upstream: Upstream,
  tests: number,
  events: ServiceProxyEvents,
): ServiceProxy {
  const inTurn = pLimit(MAX_AT_ONCE);
  let calls = 0;
  let unanswered = 0;

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<ServiceReply> {
    const call = checkedCall(service, request, await readBody(request));
    unanswered++;
    const reply = await upstream.send(call, signal, (timeMs) => events.onDelay(timeMs));
    unanswered--;
    return reply;
  }

  // A request may wait long for its turn; the command's own time limit bounds that.
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    if (++calls > service.calls_per_test * tests) return events.onCap();
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    const respond = ({ status, contentType, body }: ServiceReply): void =>
      void response
        .writeHead(status, { "content-type": contentType, "content-length": body.length })
        .end(body);
    inTurn(answer, request, gone.signal).then(respond, (error: unknown) => {
      if (error instanceof Forbidden) respond(errorReply(403, error.message));
      else if (!gone.signal.aborted) events.onOutage(error);
    });
  });
  return { server, hasUnanswered: () => unanswered > 0 };
}

/** Whatever goes wrong here is the caller's doing. */
async function readBody(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of request as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
    }
  } catch {
    throw new Forbidden("The request broke off.");
  }
  if (bytes > MAX_BODY_BYTES) throw new Forbidden(`The body is over ${MAX_BODY_BYTES / MB} MB.`);
  return Buffer.concat(chunks).toString();
}
