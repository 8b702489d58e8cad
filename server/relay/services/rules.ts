/**
 * What a sandbox may ask of a service. It has seen hidden inputs, so a request must not leave them where
 * their author could collect them: stored with the provider, or in a URL that the provider fetches.
 */
import type { Service } from "../settings.js";

/** A request as it goes out. The body is written anew from what was checked, so both sides read the same. */
export interface Call {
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

const REFUSED_FIELDS = [
  // These store data, or read what was stored.
  ["store", "background", "conversation", "previous_response_id", "container", "cached_content"],
  ["prompt_cache_retention", "file_id", "file_ids"],
  // These make the provider call out.
  ["webhook", "webhooks", "webhook_config", "callback"],
  ["mcp_servers", "web_search_options", "search_parameters", "enable_search", "data_sources", "plugins"],
  // These choose a model behind the back of `model`.
  ["models", "fallbacks"],
].flat();
const PASSED_HEADERS = ["accept", "anthropic-version"];
const MOST_DEPTH = 64;

/** Some servers match field names in any case, or in both snake_case and camelCase. */
const plain = (field: string): string => field.normalize("NFKC").toLowerCase().replaceAll("_", "");

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function checkedCall(
  service: Service,
  request: { method?: string; url?: string; headers: NodeJS.Dict<string | string[]> },
  bodyText: string,
): Call {
  const { method, url = "" } = request;
  const [path = "", search = ""] = url.split(/\?(.*)/s);
  if (
    (method !== "GET" && method !== "POST") ||
    !service.paths.includes(method === "GET" ? `GET ${path}` : path)
  )
    throw new Forbidden(`Only these paths may be called: ${service.paths.join(", ")}.`);
  const query = new URLSearchParams(search);
  if ([...query.keys()].some((name) => !service.query.includes(name)))
    throw new Forbidden(`Only these query parameters may be sent: ${service.query.join(", ") || "none"}.`);

  const passed = PASSED_HEADERS.filter((name) => /^[ -~]+$/.test(String(request.headers[name] ?? "")));
  const headers = Object.fromEntries(passed.map((name) => [name, String(request.headers[name])]));
  const call = { method, path, search: query.size > 0 ? `?${query.toString()}` : "", headers } as const;
  return method === "GET" ? call : { ...call, body: checkedBody(service, path, bodyText) };
}

function checkedBody(service: Service, path: string, text: string): Record<string, unknown> {
  const body = parsed(text);
  if (!isObject(body)) throw new Forbidden("The body must be a JSON object.");
  const named = Object.keys(body).filter((field) => plain(field) === "model");
  const models = service.models.length > 0 ? [body.model] : [];
  if (
    [...models, ...named.map((field) => body[field])].some(
      (model) => !service.models.includes(model as string),
    )
  )
    throw new Forbidden(`\`model\` must be one of: ${service.models.join(", ") || "none"}.`);

  if (isDeeperThan(MOST_DEPTH, body)) throw new Forbidden(`The body is nested more than ${MOST_DEPTH} deep.`);
  checkFields(body, {
    refused: new Set([...REFUSED_FIELDS, ...service.refuse_fields].map(plain)),
    allowed: new Set(service.allow_fields.map(plain)),
  });
  // This API stores a response unless it is told not to.
  return path.endsWith("/responses") ? { store: false, ...body } : body;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const isDeeperThan = (depth: number, value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((item) => isDeeperThan(depth - 1, item)));

function checkFields(value: unknown, names: Record<"refused" | "allowed", Set<string>>): void {
  if (Array.isArray(value)) for (const item of value) checkFields(item, names);
  if (!isObject(value)) return;
  for (const [field, item] of Object.entries(value)) {
    const name = plain(field);
    if (names.allowed.has(name) || (name === "store" && item === false)) continue;
    if (names.refused.has(name) || namesUrl(name, item) || (name === "tools" && hasHostedTool(item)))
      throw new Forbidden(
        `The field \`${field}\` could store data with the provider or make it fetch a URL.`,
      );
    if (!holdsOwnNames(value, field)) checkFields(item, names);
  }
}

/** A schema's properties and a tool's arguments are named by the caller, and mean nothing to the provider. */
const holdsOwnNames = (parent: Record<string, unknown>, field: string): boolean =>
  (parent.type === "object" && field === "properties") ||
  (parent.type === "tool_use" && field === "input" && isObject(parent.input));

const namesUrl = (name: string, value: unknown): boolean =>
  /ur[li]s?$/.test(name) &&
  [value].flat().some((each) => typeof each === "string" && !each.startsWith("data:"));

/** Tools that the caller runs are plain functions. Any other kind, such as a web search, the provider runs. */
function hasHostedTool(tools: unknown): boolean {
  const isFunction = (tool: Record<string, unknown>): boolean =>
    "type" in tool
      ? tool.type === "function" || tool.type === "custom"
      : "input_schema" in tool || Object.keys(tool).every((field) => plain(field) === "functiondeclarations");
  return tools !== null && [tools].flat().some((tool) => !isObject(tool) || !isFunction(tool));
}
