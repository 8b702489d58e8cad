/**
 * One request to a validator. It uses `node:http` because `fetch` takes longer to load than a whole
 * `holdout status` takes to run. Every failure is a `Refusal`: the server's own, or `unreachable`.
 */
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { isObject, jsonIn } from "../../server/support/json.js";
import { startRequest } from "../../server/support/proxy.js";
import { codeOf, messageOf, Refusal, type RefusalCode } from "../../server/support/refusal.js";

export interface HttpRequest {
  method: string;
  url: URL;
  headers?: OutgoingHttpHeaders;
  body?: string | Readable;
  signal?: AbortSignal;
  /** How long the server may stay silent; 0 for ever. */
  idleTimeoutMs?: number;
}

/** Longer than the longest waiting query. */
const IDLE_TIMEOUT_MS = 90_000;

/** Gives the JSON of a successful reply. */
export async function send<Reply>(sent: HttpRequest): Promise<Reply> {
  const response = await receive(sent);
  const reply = objectIn(await connected(sent, textOf(response)));
  if (reply) return reply as Reply;
  throw foreignReply(sent.url, response);
}

/** Gives the body of a successful reply as a stream. */
export async function receive(sent: HttpRequest): Promise<IncomingMessage> {
  const response = await connected(sent, respond(sent));
  if (Number(response.statusCode) < 300) return response;
  throw refusalIn(objectIn(await connected(sent, textOf(response)))) ?? foreignReply(sent.url, response);
}

async function respond(sent: HttpRequest): Promise<IncomingMessage> {
  const { method, url, headers, body, signal, idleTimeoutMs = IDLE_TIMEOUT_MS } = sent;
  // With a connection for each request, none is found dead after the server has restarted.
  const outgoing = await startRequest(
    url,
    { method, headers, signal, agent: false, timeout: idleTimeoutMs },
    process.env,
  );
  outgoing.setTimeout(idleTimeoutMs); // the option alone does not reach a proxy's socket
  outgoing.on("timeout", () => outgoing.destroy(new Error("it fell silent")));

  if (typeof body === "object") {
    body.on("error", (error) => outgoing.destroy(error)).pipe(outgoing);
    outgoing.on("close", () => body.destroy());
    // A refusal can come before the upload's end, and the rest need not be sent.
    outgoing.on("response", (response) => response.on("end", () => outgoing.destroy()));
  } else outgoing.end(body);
  return new Promise((resolve, reject) => outgoing.on("response", resolve).on("error", reject));
}

const connected = <Result>({ url, signal }: HttpRequest, transfer: Promise<Result>): Promise<Result> =>
  transfer.catch((error: unknown) => {
    signal?.throwIfAborted();
    throw unreachable(url, messageOf(error) || String(codeOf(error)), codeOf(error));
  });

const textOf = async (response: IncomingMessage): Promise<string> =>
  (await response.setEncoding("utf8").toArray()).join("");

function objectIn(text: string): Record<string, unknown> | undefined {
  const value = jsonIn(text);
  return isObject(value) ? value : undefined;
}

function refusalIn({ code, message, hint, ...details }: Record<string, unknown> = {}): Refusal | undefined {
  if (typeof code !== "string" || typeof message !== "string" || typeof hint !== "string") return undefined;
  return new Refusal(code as RefusalCode, message, hint, details);
}

/** An answer from a proxy, from a server that is stopping, or from something that is not Holdout. */
function foreignReply(url: URL, { statusCode = 0, statusMessage, headers }: IncomingMessage): Refusal {
  const status = `${statusCode} ${statusMessage}`;
  if (statusCode >= 500) return unreachable(url, `it answered ${status}`);
  const redirect = URL.parse(headers.location ?? "")?.origin;
  return new Refusal(
    "bad_input",
    `${url.origin} answered ${status}, which is not a reply from Holdout.`,
    redirect ? `It redirects to ${redirect}: use that address.` : "Check the URL, and any proxy on the way.",
  );
}

// Only the origin is ever shown, because an upload's path is its credential.
const unreachable = (url: URL, why: string, cause?: string): Refusal =>
  new Refusal(
    "unreachable",
    `The server at ${url.origin} could not be reached: ${why}.`,
    "Check the URL, and that `holdout serve` is running.",
    { cause },
  );
