/** Notes what crosses during each test. The server then holds it to what crossed for the reference. */
import { types } from "node:util";
import { isReference } from "../bridge/built-ins.js";
import type { Codec } from "../bridge/codec.js";
import { type Ledger, OVERFLOW, type ValueKind } from "../places.js";

const MAX_PLACES = 2000;
const MAX_DEPTH = 6;
/** A list may be a tuple, whose first items are each of their own kind. */
const MAX_TUPLE = 4;
const RANKS: ValueKind[] = ["plain", "error", "promise", "holder", "live"];
const COMPARING_METHODS = new Set<unknown>(["valueOf", "includes", "indexOf", "equals", Symbol.toPrimitive]);

/** FNV-1a. Both sides of a comparison are ours, so it only has to tell texts apart. */
export function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** A dot would start a path within the value. */
export const keyName = (key: unknown): string => String(key).slice(0, 40).replaceAll(".", " ");

export type LedgerWriter = ReturnType<typeof createLedgerWriter>;

/** Outside a test, what came before depends on which tests ran, so calls are not numbered. */
export function createLedgerWriter(numbersCalls: boolean) {
  const ledger: Ledger = { kinds: {}, callbacks: {}, readThis: false, comparesObjects: false, mimics: false };
  const places = new WeakMap<object, string>();
  const counts = new Map<string, number>();
  let size = 0;

  function mark(wanted: string, kind: ValueKind): void {
    const place = wanted in ledger.kinds || size++ < MAX_PLACES ? wanted : OVERFLOW;
    const before = ledger.kinds[place];
    if (!before || RANKS.indexOf(kind) > RANKS.indexOf(before)) ledger.kinds[place] = kind;
  }

  function note(codec: Codec, root: string, arrived: unknown, trustsOwn = false): void {
    if (!isReference(arrived)) return mark(root, "plain");
    const partsOf = (value: unknown): [key: string, part: unknown][] => {
      const { items = [], properties = [] } = codec.copyOf(value)?.contents ?? {};
      const parts = items.map((item): [string, unknown] => ["*", item]);
      for (let at = 0; at < properties.length; at += 3) {
        if (COMPARING_METHODS.has(properties[at]) && typeof properties[at + 1] === "function")
          ledger.mimics ||=
            !codec.isLent(properties[at + 1]) && (Array.isArray(value) || (codec.copyOf(value)?.id ?? 0) < 0);
        parts.push([keyName(properties[at]), properties[at + 1]]);
      }
      return parts;
    };
    const ownKind = (value: unknown): ValueKind => {
      const copy = codec.copyOf(value);
      if (copy) return copy.kind === "error" ? "error" : "plain";
      if (!isReference(value) || (trustsOwn && !codec.isStandIn(value))) return "plain";
      return types.isPromise(value) ? "promise" : "live";
    };

    // Each copy is visited once. Whatever is not plain then makes a holder of all that lead to it.
    const found = new Map<unknown, { place: string; depth: number; parents: unknown[] }>();
    found.set(arrived, { place: root, depth: 0, parents: [] });
    const impure = new Set<unknown>();
    for (const [value, { place, depth }] of found) {
      places.set(value as object, place);
      if (ownKind(value) !== "plain") impure.add(value);
      for (const [key, part] of partsOf(value)) {
        if (!isReference(part)) continue;
        const inner = { place: depth < MAX_DEPTH ? `${place}.${key}` : place, depth: depth + 1, parents: [] };
        if (!found.has(part)) found.set(part, inner);
        found.get(part)?.parents.push(value);
      }
    }
    for (const value of impure) for (const parent of found.get(value)?.parents ?? []) impure.add(parent);
    const kindOf = (value: unknown): ValueKind =>
      !impure.has(value) ? "plain" : ownKind(value) === "plain" ? "holder" : ownKind(value);

    mark(root, kindOf(arrived));
    for (const value of impure) {
      const { place, depth } = found.get(value) ?? { place: root, depth: 0 };
      if (depth >= MAX_DEPTH) continue;
      for (const [at, [key, part]] of partsOf(value).entries()) {
        mark(`${place}.${key}`, kindOf(part));
        if (key === "*" && at < MAX_TUPLE && Array.isArray(value)) mark(`${place}.${at}`, kindOf(part));
      }
    }
  }

  return {
    ledger,
    note,
    /** Where `value` last arrived during this test. */
    placeOf: (value: unknown): string | undefined => places.get(value as object),
    /** Named by its arguments, which the test chose, and not by anything that the code said. */
    placeOfCall(args: unknown[]): string {
      const shown = args.map((arg) => (isReference(arg) ? typeof arg : String(arg).slice(0, 200)));
      const name = digest(shown.join("\0"));
      if (!numbersCalls) return `call:${name}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return `call:${name}:${counts.get(name)}`;
    },
    fail(message: string, status: "failed" | "crash" = "failed"): void {
      ledger.fault ??= { status, message };
    },
  };
}
