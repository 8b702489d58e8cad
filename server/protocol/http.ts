import type { AddressInfo } from "node:net";
import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  LogController,
} from "fastify";
import type { Logger } from "pino";
import { MB } from "../support/bytes.js";
import { codeOf, messageOf, Refusal } from "../support/refusal.js";
import { yieldTogether } from "../support/turns.js";
import { toRefusal } from "./operation.js";

const BODY_LIMIT_BYTES = MB;
const HEADERS_TIMEOUT_MS = 20_000;
/** Longer than the longest waiting query. A long upload is fine so long as it keeps moving. */
const IDLE_TIMEOUT_MS = 75_000;

export interface HttpOptions {
  log: Logger;
  /** How long a connection may stay silent; 0 for ever. */
  idleTimeoutMs?: number;
  /** The sub-path that a proxy serves it under. The proxy may strip it, or pass it on. */
  basePath?: string;
  /** Answers a browser that asks for a page that does not exist. */
  notFoundPage?: (reply: FastifyReply) => FastifyReply;
  /** Gives what a request must wait for before it is handled or refused, if anything. */
  pace?: () => Promise<void> | undefined;
}

/** A Fastify app on which every failure is a `{code, message, hint}` reply, and no URL is logged. */
export function createHttpApp({
  log,
  basePath,
  notFoundPage,
  pace = () => undefined,
  idleTimeoutMs = IDLE_TIMEOUT_MS,
}: HttpOptions): FastifyInstance {
  const app = Fastify({
    loggerInstance: log as FastifyInstance["log"],
    logController: new LogController({ disableRequestLogging: true }), // an upload's URL is its credential
    bodyLimit: BODY_LIMIT_BYTES,
    connectionTimeout: idleTimeoutMs,
    forceCloseConnections: true,
    trustProxy: "loopback", // a proxy on this machine says who called, and whether over TLS
    rewriteUrl: basePath
      ? ({ url = "" }) => (url.startsWith(`${basePath}/`) ? url.slice(basePath.length) : url)
      : undefined,
    http: { headersTimeout: HEADERS_TIMEOUT_MS, connectionsCheckingInterval: 5000 },
    frameworkErrors: (_error, _request, reply) =>
      void Promise.resolve(pace()).then(() => (reply as FastifyReply).code(404).send(noSuchRoute().toJSON())),
  });

  /** A caller could hold its body back until the wait was over, so such a request waits again. */
  const unfinished = new WeakSet<FastifyRequest>();
  const paceAgain = async (request: FastifyRequest): Promise<void> =>
    unfinished.delete(request) ? pace() : undefined;
  app.addHook("onRequest", async (request) => {
    await pace();
    if (!request.raw.complete) unfinished.add(request);
  });
  app.addHook("preValidation", paceAgain);
  app.addHook("onError", paceAgain);

  // Requests that arrived together then go through each step together, which the processor's caches repay.
  app.addHook("preHandler", yieldTogether);
  app.setNotFoundHandler((request, reply) => {
    if (notFoundPage && request.headers.accept?.startsWith("text/html")) return notFoundPage(reply.code(404));
    throw noSuchRoute();
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const refusal = malformedRequest(error) ?? toRefusal(error, request.log);
    const { retry_after_seconds: retryAfter } = refusal.details;
    if (retryAfter) reply.header("retry-after", retryAfter);
    if (refusal.code === "unauthorized" && !reply.hasHeader("www-authenticate")) {
      reply.header("www-authenticate", "Bearer");
    }
    return reply.code(refusal.httpStatus).type("application/json").send(refusal.toJSON());
  });
  return app;
}

/** Gives the URL at which this machine reaches the app. */
export async function listen(http: FastifyInstance, host: string, port: number): Promise<string> {
  try {
    await http.listen({ host, port });
  } catch (error) {
    const why = codeOf(error) === "EADDRINUSE" ? "something else listens there" : messageOf(error);
    throw new Refusal("busy", `Cannot listen on ${host}:${port}: ${why}.`, "Choose another address or port.");
  }
  const bound = http.server.address() as AddressInfo;
  const name = ["0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host;
  return `http://${name.includes(":") ? `[${name}]` : name}:${bound.port}`;
}

export const bearerToken = (request: FastifyRequest): string | undefined =>
  /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];

const noSuchRoute = (): Refusal =>
  new Refusal("not_found", "There is no such route.", "Check the method and the path.");

/** Fastify's own complaints about a request. They quote nothing of ours. */
function malformedRequest({ code, statusCode = 500, message }: FastifyError): Refusal | undefined {
  if (!code?.startsWith?.("FST_") || statusCode >= 500) return undefined;
  return statusCode === 413
    ? new Refusal("too_large", message, "Send a smaller body.")
    : new Refusal("bad_input", message, "Send well-formed JSON, as application/json.");
}
