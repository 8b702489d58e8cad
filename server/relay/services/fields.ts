/**
 * The fields that a request may not have. Its sender has seen hidden inputs, and must not leave them where
 * its author could collect them: stored with the provider, or in a URL that the provider fetches.
 */
import { isObject } from "../../support/json.js";
import type { Service } from "../../task/settings/services.js";

type Fields = Record<string, unknown>;

const REFUSED = [
  // These store data, or read what was stored.
  [
    "store",
    "background",
    "conversation",
    "previous_response_id",
    "previous_interaction_id",
    "cached_content",
  ],
  ["prompt_cache_retention", "file_id", "file_ids", "container", "environment"],
  // A dry run could read from a cache's hits what a hidden test's run had put there.
  ["cache_control"],
  // These make the provider call out.
  ["webhook", "webhooks", "webhook_config", "callback", "agent"],
  ["mcp_servers", "web_search_options", "search_parameters", "enable_search", "data_sources", "plugins"],
  // These choose a model other than `model`.
  ["models", "fallbacks"],
].flat();

/** These are meant to hold bytes, but some providers fetch a URL that they find there. */
const MEDIA = ["data", "filedata", "image", "images", "audio", "video"];

/** The types of tool that the model only asks for, and the caller runs. */
const CALLERS_TOOLS = /^(function|custom|local_shell|apply_patch|(bash|text_editor|computer|memory)_\d{8})$/;

/** Some servers match field names in any case, or in both snake_case and camelCase. */
export const plain = (field: string): string => field.normalize("NFKC").toLowerCase().replaceAll("_", "");

/** The first field, at any depth, that the service must not be sent. */
export function refusedField(body: Fields, { refuse_fields, allow_fields }: Service): string | undefined {
  const refused = new Set([...REFUSED, ...refuse_fields].map(plain));
  const allowed = new Set(allow_fields.map(plain));

  function search(parent: unknown, parentName: string): string | undefined {
    if (typeof parent !== "object" || parent === null) return undefined;
    for (const [field, value] of Object.entries(parent)) {
      const name = plain(field);
      if (allowed.has(name) || value === null || value === false) continue;
      if (refused.has(name) || namesUrl(name, value) || usesProvider(name, value)) return field;
      const found = holdsOwnNames(parent as Fields, parentName, name) ? undefined : search(value, name);
      if (found !== undefined) return found;
    }
    return undefined;
  }
  return search(body, "");
}

/** A schema's properties and definitions, and a tool's arguments are named by the caller, and mean nothing to the provider. */
function holdsOwnNames({ type }: Fields, parentName: string, name: string): boolean {
  if (parentName === "") return false;
  if (["$defs", "definitions", "patternproperties"].includes(name)) return true;
  if (name === "properties") return [type].flat().some((each) => each === "object" || each === "OBJECT");
  if (name === "input") return type === "tool_use";
  return ["functioncall.args", "functionresponse.response"].includes(`${parentName}.${name}`);
}

function namesUrl(name: string, value: unknown): boolean {
  const texts = [value].flat().filter((each) => typeof each === "string");
  if (/ur[li]s?$/.test(name)) return texts.some((text) => !text.startsWith("data:"));
  return MEDIA.includes(name) && texts.some((text) => /^\s*https?:/i.test(text));
}

/** A tool that the provider runs, such as a web search, or a stored prompt, which may bring one. */
function usesProvider(name: string, value: unknown): boolean {
  if (name === "tools") return ![value].flat().every(runsAtCaller);
  return name === "prompt" ? isObject(value) : name === "type" && value === "item_reference";
}

function runsAtCaller(tool: unknown): boolean {
  if (!isObject(tool)) return false;
  if ("type" in tool) return typeof tool.type === "string" && CALLERS_TOOLS.test(tool.type);
  const fields = Object.keys(tool).map(plain);
  return fields.includes("name")
    ? fields.includes("inputschema")
    : fields.every((field) => field === "functiondeclarations");
}
