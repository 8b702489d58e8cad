/** What a sandbox may ask of a service. */
import { isObject, jsonIn } from "../../support/json.js";
import type { Service } from "../../task/settings/services.js";
import { plain, refusedField } from "./fields.js";

/** A request as it goes out. The body is written anew from what was checked, so both sides read the same. */
export interface ServiceCall {
  method: "GET" | "POST";
  path: string;
  search: string;
  body?: Record<string, unknown>;
  /** The few headers of the caller's that are passed on. */
  headers: Record<string, string>;
}

/** Said to the caller, with status 403. */
export class Forbidden extends Error {
  override name = "Forbidden";
}

const PASSED_HEADERS = ["accept", "anthropic-version"];
/** How Gemini's API is asked for a stream of events. It can carry nothing else, so it needs no listing. */
const AS_EVENTS = "alt=sse";
const MAX_DEPTH = 64;
/** These APIs keep a request unless they are told not to. */
const STORES_BY_DEFAULT = /\/(responses|interactions)\/?$/;

export function checkedCall(
  service: Service,
  request: { method?: string; url?: string; headers: NodeJS.Dict<string | string[]> },
  bodyText: string,
): ServiceCall {
  const { method, url = "" } = request;
  const [path = "", search = ""] = url.split(/\?(.*)/s);
  if (
    (method !== "GET" && method !== "POST") ||
    !service.paths.includes(method === "GET" ? `GET ${path}` : path)
  )
    throw new Forbidden(`Only these paths may be called: ${service.paths.join(", ")}.`);
  const query = new URLSearchParams(search);
  if ([...query].some(([name, value]) => !service.query.includes(name) && `${name}=${value}` !== AS_EVENTS))
    throw new Forbidden(`Only these query parameters may be sent: ${service.query.join(", ") || "none"}.`);

  const passed = PASSED_HEADERS.filter((name) => /^[ -~]+$/.test(String(request.headers[name] ?? "")));
  const headers = Object.fromEntries(passed.map((name) => [name, String(request.headers[name])]));
  const call = { method, path, search: query.size > 0 ? `?${query.toString()}` : "", headers } as const;
  return method === "GET" ? call : { ...call, body: checkedBody(service, path, bodyText) };
}

function checkedBody(service: Service, path: string, text: string): Record<string, unknown> {
  const body = jsonIn(text);
  if (!isObject(body)) throw new Forbidden("The body must be a JSON object.");
  if (!asksListedModel(body, path, service.models))
    throw new Forbidden(`\`model\` must be one of: ${service.models.join(", ") || "none"}.`);
  if (isDeeperThan(MAX_DEPTH, body)) throw new Forbidden(`The body is nested more than ${MAX_DEPTH} deep.`);
  const field = refusedField(body, service);
  if (field !== undefined)
    throw new Forbidden(`The field \`${field}\` could store data with the provider or make it fetch a URL.`);
  return withoutStoring(path, body);
}

export const withoutStoring = (path: string, body: Record<string, unknown>): Record<string, unknown> =>
  STORES_BY_DEFAULT.test(path) ? { ...body, store: body.store ?? false } : body;

/** A request that names no model would get the provider's choice, unless the path names one. */
function asksListedModel(body: Record<string, unknown>, path: string, models: string[]): boolean {
  const asked = Object.entries(body).filter(([field]) => plain(field) === "model");
  if (!asked.every(([, model]) => models.includes(model as string))) return false;
  return "model" in body || models.length === 0 || modelIn(path, models) !== undefined;
}

export const modelIn = (path: string, models: readonly string[]): string | undefined =>
  path.split(/[/:]/).find((part) => models.includes(part));

const isDeeperThan = (depth: number, value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((item) => isDeeperThan(depth - 1, item)));
