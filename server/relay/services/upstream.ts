/**
 * One of the owner's APIs, as every sandbox shares it.
 *
 * An outage is our fault and costs a worker nothing, so a deliverable must not be able to cause one. A
 * request that fails therefore proves nothing: it may have been made to fail. Only a request of our own
 * making decides, and all other calls wait meanwhile, so that a rate limit which they used up can recover.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { MB } from "../../support/bytes.js";
import { backoff, SECOND_MS } from "../../support/clock.js";
import { messageOf, Refusal } from "../../support/refusal.js";
import type { Service } from "../../task/settings/services.js";
import { type Call, withoutStoring } from "./rules.js";

export interface Reply {
  status: number;
  contentType: string;
  body: Buffer;
}

export interface Upstream {
  /** `onDelay` hears of time lost to the service's failures. Throws the Refusal `unreachable` in an outage. */
  send(call: Call, signal: AbortSignal, onDelay: (timeMs: number) => void): Promise<Reply>;
  /** Throws that Refusal unless the service works, or comes to in time. */
  requireUp(): Promise<void>;
}

const TRIES = 4;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 15 * SECOND_MS;
const HEALTH_TIMEOUT_MS = 30 * SECOND_MS;
const DELAY_STEP_MS = 100;
const MOST_REPLY_BYTES = 32 * MB;
/** Anthropic's and Gemini's APIs say these with status 400, as if the request were at fault. */
const ACCOUNT_FAULT = /credit balance is too low|API usage limits|API_KEY_INVALID/;

export const errorReply = (status: number, message: string): Reply => ({
  status,
  contentType: "application/json",
  body: Buffer.from(JSON.stringify({ error: { type: "holdout_relay", message } })),
});

export function createUpstream(name: string, service: Service, key: string | undefined): Upstream {
  let recovery: Promise<void> | undefined;

  /** A wrong key and an empty account are ours too. Any server may answer 501 to a method it lacks. */
  const hasFailed = ({ status, body }: Reply): boolean =>
    [401, 402, 408, 429].includes(status) ||
    (status === 400 && ACCOUNT_FAULT.test(body.toString())) ||
    (status === 403 && service.models.length > 0) ||
    (status >= 500 && status !== 501);

  async function awaitHealth(): Promise<void> {
    const deadline = performance.now() + service.retry_seconds * SECOND_MS;
    const timeoutMs = Math.min(HEALTH_TIMEOUT_MS, Math.ceil(Math.max(2, service.retry_seconds) * SECOND_MS));
    for (const waitMs of backoff(FIRST_WAIT_MS, LONGEST_WAIT_MS)) {
      const reply = await fetchOnce(service, key, healthCall(service), AbortSignal.timeout(timeoutMs));
      if (!hasFailed(reply)) return;
      if (performance.now() >= deadline) throw outage(name, reply);
      await sleep(Math.min(waitMs, deadline - performance.now()), undefined, { ref: false });
    }
  }

  const requireUp = (): Promise<void> => (recovery ??= awaitHealth().finally(() => (recovery = undefined)));

  async function send(call: Call, signal: AbortSignal, onDelay: (timeMs: number) => void): Promise<Reply> {
    async function excused(waiting: Promise<unknown>): Promise<void> {
      const ticker = setInterval(onDelay, DELAY_STEP_MS, DELAY_STEP_MS).unref();
      await waiting.finally(() => clearInterval(ticker));
    }

    if (recovery) await excused(recovery);
    for (let tries = 1; ; tries++) {
      const began = performance.now();
      const reply = await fetchOnce(service, key, call, signal);
      signal.throwIfAborted();
      if (!hasFailed(reply)) return reply;
      onDelay(performance.now() - began + DELAY_STEP_MS);
      await excused(requireUp());
      if (tries === TRIES) return reply;
      await excused(sleep(FIRST_WAIT_MS * (2 ** (tries - 1) - 1), undefined, { signal }));
    }
  }

  return { send, requireUp };
}

/** The least that a model's API could be asked. */
function healthCall({ models: [model], paths, health_path }: Service): Call {
  const path = paths.find((each) => each.startsWith("/"));
  if (!model || !path) return { method: "GET", path: health_path, search: "", headers: {} };
  const body = withoutStoring(path, smallQuestion(path, model));
  return { method: "POST", path, search: "", body, headers: { "anthropic-version": "2023-06-01" } };
}

/** A provider objects to a wrong shape even while its model is down, which would pass for health. */
function smallQuestion(path: string, model: string): Record<string, unknown> {
  const text = "Say OK.";
  const messages = [{ role: "user", content: text }];
  if (/generateContent$/i.test(path)) return { contents: [{ parts: [{ text }] }] };
  if (/(responses|interactions|embeddings)$/.test(path)) return { model, input: text };
  return path.endsWith("/chat/completions") ? { model, messages } : { model, messages, max_tokens: 16 };
}

/** The reply is read whole, so that one that breaks off can be tried again, and the key struck from it. */
async function fetchOnce(
  service: Service,
  key: string | undefined,
  call: Call,
  signal: AbortSignal,
): Promise<Reply> {
  const headers = new Headers({ ...call.headers, "content-type": "application/json" });
  for (const [header, value] of Object.entries(service.headers)) headers.set(header, value);
  if (key)
    headers.set(service.key_header, /^authorization$/i.test(service.key_header) ? `Bearer ${key}` : key);
  try {
    const response = await fetch(service.url.replace(/\/+$/, "") + call.path + call.search, {
      method: call.method,
      headers,
      body: call.body && JSON.stringify(call.body),
      redirect: "manual",
      signal,
    });
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += (chunk as Uint8Array).length;
      if (bytes > MOST_REPLY_BYTES) return errorReply(413, "The service's reply is too large.");
      chunks.push(chunk as Uint8Array);
    }
    const contentType = withoutKey(response.headers.get("content-type") ?? "application/octet-stream", key);
    const body = Buffer.from(withoutKey(Buffer.concat(chunks).toString("latin1"), key), "latin1");
    return { status: response.status, contentType, body };
  } catch (error) {
    return errorReply(502, withoutKey(messageOf((error as Error).cause ?? error), key));
  }
}

const withoutKey = (text: string, key: string | undefined): string =>
  key ? text.replaceAll(key, "[key]") : text;

const outage = (name: string, { status, body }: Reply): Refusal =>
  new Refusal(
    "unreachable",
    `The service "${name}" is not working: status ${status}, ${body.toString().slice(0, 200)}`,
    `Check services.${name} in holdout.yaml, its key, and the provider's status.`,
  );
