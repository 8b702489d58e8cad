/** One request to a service, and what its reply says of the service. */
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { MB } from "../../support/bytes.js";
import { SECOND_MS } from "../../support/clock.js";
import { isObject, jsonIn } from "../../support/json.js";
import { startRequest } from "../../support/proxy.js";
import { codeOf, messageOf } from "../../support/refusal.js";
import type { Service } from "../../task/settings/services.js";
import type { ServiceCall } from "./rules.js";

export interface ServiceReply {
  status: number;
  contentType: string;
  body: Buffer;
  /** From the header `retry-after`. */
  retryAfterMs?: number;
}

export interface Provider {
  service: Service;
  key: string | undefined;
  /** The server's environment, which may name a proxy. */
  env: NodeJS.ProcessEnv;
}

const MAX_REPLY_BYTES = 32 * MB;
/** Anthropic's and Gemini's APIs say these with status 400, as if the request were at fault. */
const ACCOUNT_FAULT = /credit balance is too low|API usage limits|API_KEY_INVALID/;
const PASSING_ERROR = /overloaded|rate_limit|server_error|api_error|UNAVAILABLE|RESOURCE_EXHAUSTED/;

export const errorReply = (status: number, message: string): ServiceReply => ({
  status,
  contentType: "application/json",
  body: Buffer.from(JSON.stringify({ error: { type: "holdout_relay", message } })),
});

/** Whether the same request is likely to succeed later. */
export const isBusy = (reply: ServiceReply): boolean =>
  [429, 503, 529].includes(reply.status) || breaksOff(reply);

/** What a provider says of a model that is retired, closed to this key, or not served at this path. */
export const lacksModel = ({ status }: ServiceReply, call: ServiceCall, { models }: Service): boolean =>
  models.length > 0 && (status === 403 || (status === 404 && call.method === "POST"));

/** A wrong key and an empty account are ours too. Any server may answer 501 to a method it lacks. */
export const hasFailed = (reply: ServiceReply, call: ServiceCall, service: Service): boolean =>
  isBusy(reply) ||
  lacksModel(reply, call, service) ||
  [401, 402, 408].includes(reply.status) ||
  (reply.status === 400 && ACCOUNT_FAULT.test(reply.body.toString())) ||
  (reply.status >= 500 && reply.status !== 501);

/** A stream that has begun has status 200, so its last event reports an overload. */
function breaksOff({ contentType, body }: ServiceReply): boolean {
  if (!contentType.startsWith("text/event-stream")) return false;
  const events = body
    .subarray(-4096)
    .toString()
    .split("\n")
    .filter((line) => line.startsWith("data:"));
  return events.some((line) => {
    const event = jsonIn(line.slice("data:".length));
    if (!isObject(event)) return false;
    const error = event.type === "error" ? event : (isObject(event.response) ? event.response : event).error;
    return PASSING_ERROR.test(JSON.stringify(error ?? null));
  });
}

/** The reply is read whole, so that one that breaks off can be tried again, and the key struck from it. */
export async function fetchOnce(
  { service, key, env }: Provider,
  call: ServiceCall,
  signal: AbortSignal,
): Promise<ServiceReply> {
  const withoutKey = (text: string): string => (key ? text.replaceAll(key, "[key]") : text);
  const headers: Record<string, string> = {
    "user-agent": "holdout",
    ...call.headers,
    "content-type": "application/json",
    ...service.headers,
    ...(key && { [service.key_header]: /^authorization$/i.test(service.key_header) ? `Bearer ${key}` : key }),
    "accept-encoding": "identity",
  };
  try {
    const url = new URL(service.url.replace(/\/+$/, "") + call.path + call.search);
    const request = await startRequest(url, { method: call.method, headers, signal }, env);
    request.on("error", () => {}); // once the reply has begun, reading it fails too
    request.end(call.body && JSON.stringify(call.body));
    const [response] = (await once(request, "response", { signal })) as [IncomingMessage];
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) return errorReply(413, "The service's reply is too large.");
      chunks.push(chunk);
    }
    return {
      status: Number(response.statusCode),
      contentType: withoutKey(response.headers["content-type"] ?? "application/octet-stream"),
      body: Buffer.from(withoutKey(Buffer.concat(chunks).toString("latin1")), "latin1"),
      retryAfterMs: delayOf(response.headers["retry-after"]),
    };
  } catch (error) {
    return errorReply(502, withoutKey(messageOf(error) || String(codeOf(error))));
  }
}

/** The header holds seconds, or a date. */
function delayOf(header = ""): number | undefined {
  const delayMs = /^[\d.]+$/.test(header) ? Number(header) * SECOND_MS : Date.parse(header) - Date.now();
  return delayMs >= 0 ? delayMs : undefined;
}
