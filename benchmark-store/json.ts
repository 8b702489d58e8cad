/**
 * The one place that scans JSON as text, so that numbers keep every digit and keys keep their order. A
 * deliverable may have written it, so each function takes linear time, and none recurses without a limit.
 * The text must be valid JSON, unless a function says otherwise.
 */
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

const SPACE = /[ \t\r\n]*/y;
const WORD = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

/** Where a match of `pattern` at `at` ends, or -1. */
function matchEnd(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** Where a valid string that opens at `at` ends, or -1. */
function validStringEnd(text: string, at: number): number {
  if (text[at] !== '"') return -1;
  const end = stringEnd(text, at);
  try {
    JSON.parse(text.slice(at, end));
    return end;
  } catch {
    return -1;
  }
}

/**
 * How many values any text holds, at every depth, or undefined if it is not JSON. It builds none of them,
 * so it needs a byte for each level where `JSON.parse` needs a hundred.
 */
export function countValues(text: string): number | undefined {
  const inObject = new Uint8Array(text.length);
  const skipSpace = (from: number): number => (from < 0 ? -1 : matchEnd(SPACE, text, from));
  let [at, depth, values] = [skipSpace(0), 0, 0];
  const closer = (): string => (inObject[depth - 1] ? "}" : "]");
  for (;;) {
    if (inObject[depth - 1]) {
      at = skipSpace(validStringEnd(text, at));
      if (text[at] !== ":") return undefined;
      at = skipSpace(at + 1);
    }
    values++;
    const char = text[at];
    if (char === "{" || char === "[") {
      inObject[depth++] = Number(char === "{");
      at = skipSpace(at + 1);
      if (text[at] !== closer()) continue;
    } else at = skipSpace(char === '"' ? validStringEnd(text, at) : matchEnd(WORD, text, at));

    for (; depth > 0 && text[at] === closer(); depth--) at = skipSpace(at + 1);
    if (depth === 0) return at === text.length ? values : undefined;
    if (text[at] !== ",") return undefined;
    at = skipSpace(at + 1);
  }
}

/** Takes any text. */
export const isJson = (text: string): boolean => countValues(text) !== undefined;

type Rewrite = (text: string) => string;

/** Rewrites each string, with its quotes, and each stretch of text between strings. */
function rewrite(json: string, ofString: Rewrite, ofRest: Rewrite): string {
  let rewritten = "";
  let done = 0;
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', done)) {
    const end = stringEnd(json, start);
    rewritten += ofRest(json.slice(done, start)) + ofString(json.slice(start, end));
    done = end;
  }
  return rewritten + ofRest(json.slice(done));
}

/** Spelled as `JSON.stringify` would, but for the numbers: no space, and no needless escape. */
export const compactJson = (json: string): JsonText =>
  rewrite(
    json,
    (string) => (string.includes("\\") ? JSON.stringify(JSON.parse(string)) : string),
    (rest) => rest.replace(/\s+/g, ""),
  );

/** Gives each number as "n" and its digits, and each string as "s" and its text. */
export const parseKeepingDigits = (json: string): unknown =>
  JSON.parse(
    rewrite(
      json,
      (string) => `"s${string.slice(1)}`,
      (rest) => rest.replace(/-?\d[\d.eE+-]*/g, '"n$&"'),
    ),
  );

/** Python writes NaN and Infinity bare, which is not JSON. Takes any text. */
export const quoteNotFinite = (text: string): string =>
  rewrite(text, String, (rest) => rest.replace(/NaN|-?Infinity/g, '"$&"'));

/** Hands over the text of each item of an array, or of each key and each value of an object. */
function forEachItem(json: string, onItem: (item: string) => void): void {
  let depth = 0;
  let start = 0;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = stringEnd(json, at) - 1;
    else if (char === "{" || char === "[") {
      if (depth++ === 0) start = at + 1;
    } else if (char === "}" || char === "]" ? --depth === 0 : depth === 1 && (char === "," || char === ":")) {
      const item = json.slice(start, at).trim();
      if (item) onItem(item);
      start = at + 1;
    }
  }
}

export function jsonItems(json: string): string[] {
  const items: string[] = [];
  forEachItem(json, (item) => items.push(item));
  return items;
}

const keyOf = (string: string): string => (string.includes("\\") ? JSON.parse(string) : string.slice(1, -1));

/** The text of one value of an object: the last, if its key is repeated. */
export function jsonMember(json: string, key: string): string | undefined {
  let found: string | undefined;
  let [at, isWanted] = [0, false];
  forEachItem(json, (item) => {
    if (at++ % 2 === 0) isWanted = keyOf(item) === key;
    else if (isWanted) found = item;
  });
  return found;
}

/** An object's keys with the text of their values, repeated keys included. */
export function jsonMembers(json: string): [key: string, value: string][] {
  const items = jsonItems(json);
  const members: [string, string][] = [];
  for (let at = 0; at < items.length; at += 2) {
    members.push([keyOf(items[at] as string), items[at + 1] as string]);
  }
  return members;
}

export const jsonObject = (members: readonly (readonly [string, JsonText])[]): JsonText =>
  `{${members.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(",")}}`;

const MAX_SORTED_DEPTH = 20;

/** Compact JSON with its keys sorted, so that equal values are equal text. */
export function sortJsonKeys(json: JsonText, depth = 0): JsonText {
  if (depth > MAX_SORTED_DEPTH || json.startsWith('"') || !json.includes("{")) return json;
  const sort = (item: JsonText): JsonText => sortJsonKeys(item, depth + 1);
  if (json.startsWith("[")) return `[${jsonItems(json).map(sort).join(",")}]`;
  const members = jsonMembers(json).sort(([a], [b]) => (a < b ? -1 : 1));
  return jsonObject(members.map(([key, value]) => [key, sort(value)]));
}

export const MAX_JSON_DEPTH = 1000;

/** How a splitter reports: each object's text, and each fault, with the line where it is. */
export interface SplitterHooks {
  onObject(json: string, line: number): void;
  /** Must throw. `found` is the character where an object should have begun. */
  onFault(fault: SplitFault, line: number, found?: string): never;
}
export type SplitFault = "stray" | "open_string" | "too_deep" | "too_long" | "open_bracket" | "open_array";

/**
 * Finds where each object of a stream ends, by its braces: in JSON Lines, in an array, or one after another.
 * It takes any text, and leaves what lies between the braces for `JSON.parse` to judge.
 */
export function createObjectSplitter(maxLength: number, hooks: SplitterHooks) {
  let line = 1;
  let inArray = false;
  let depth = 0;
  let inString = false;
  let escaped = false;
  /** What earlier chunks held of the object now open, and the line where it began. */
  let begun = "";
  let firstLine = 1;

  function between(char: string): void {
    if (char === (inArray ? "]" : "[")) inArray = !inArray;
    else if (!" \t\r\n,".includes(char)) hooks.onFault("stray", line, char);
  }

  function push(chunk: string): void {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at] as string;
      if (inString) {
        if (char === "\n") hooks.onFault("open_string", line);
        inString = escaped || char !== '"';
        escaped = !escaped && char === "\\";
      } else if (char === "\n") line++;
      else if (depth === 0 && char !== "{") between(char);
      else if (char === '"') inString = true;
      else if (char === "{" || char === "[") {
        if (depth++ === 0) [start, firstLine] = [at, line];
        if (depth > MAX_JSON_DEPTH) hooks.onFault("too_deep", firstLine);
      } else if ((char === "}" || char === "]") && --depth === 0) {
        hooks.onObject(begun + chunk.slice(start, at + 1), firstLine);
        begun = "";
      }
    }
    if (depth > 0) begun += chunk.slice(start);
    if (begun.length > maxLength) hooks.onFault("too_long", firstLine);
  }

  function end(): void {
    if (depth > 0) hooks.onFault("open_bracket", firstLine);
    if (inArray) hooks.onFault("open_array", line);
  }

  return { push, end };
}
