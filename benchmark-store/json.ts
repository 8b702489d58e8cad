/** Works on valid JSON as text, so that numbers keep every digit and keys keep their order. */
import type { JsonText } from "./test.js";

/** Where the string that opens at `start` has ended. */
function stringEnd(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote > 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return json.length;
}

/** Spelled as `JSON.stringify` would, but for the numbers: no space, and no needless escape. */
export function compactJson(json: string): JsonText {
  let compact = "";
  let done = 0;
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', done)) {
    const end = stringEnd(json, start);
    const string = json.slice(start, end);
    compact += json.slice(done, start).replace(/\s+/g, "");
    compact += string.includes("\\") ? JSON.stringify(JSON.parse(string)) : string;
    done = end;
  }
  return compact + json.slice(done).replace(/\s+/g, "");
}

/** The text of each item of an array, or of each key and each value of an object. */
export function jsonItems(json: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = stringEnd(json, at) - 1;
    else if (char === "{" || char === "[") {
      if (depth++ === 0) start = at + 1;
    } else if (char === "}" || char === "]" ? --depth === 0 : depth === 1 && (char === "," || char === ":")) {
      const item = json.slice(start, at).trim();
      if (item) items.push(item);
      start = at + 1;
    }
  }
  return items;
}

/** An object's keys with the text of their values, repeated keys included. */
export function jsonMembers(json: string): [key: string, value: string][] {
  const items = jsonItems(json);
  const members: [string, string][] = [];
  for (let at = 0; at < items.length; at += 2) {
    const key = items[at] as string;
    members.push([key.includes("\\") ? JSON.parse(key) : key.slice(1, -1), items[at + 1] as string]);
  }
  return members;
}

export const jsonObject = (members: readonly (readonly [string, JsonText])[]): JsonText =>
  `{${members.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(",")}}`;

const MOST_SORTED_DEPTH = 20;

/** Compact JSON with its keys sorted, so that equal values are equal text. */
export function sortJsonKeys(json: JsonText, depth = 0): JsonText {
  if (depth > MOST_SORTED_DEPTH || json.startsWith('"') || !json.includes("{")) return json;
  const sort = (item: JsonText): JsonText => sortJsonKeys(item, depth + 1);
  if (json.startsWith("[")) return `[${jsonItems(json).map(sort).join(",")}]`;
  const members = jsonMembers(json).sort(([a], [b]) => (a < b ? -1 : 1));
  return jsonObject(members.map(([key, value]) => [key, sort(value)]));
}
