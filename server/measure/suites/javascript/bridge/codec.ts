/**
 * Turns values into JSON and back, for one side of one connection.
 *
 * Data is copied, and a copy keeps an id: when either side changes it, the next message carries the change.
 * Anything else stays where it is, and the other side gets a stand-in. Decoding builds only the kinds in
 * copies.ts, evaluates nothing, and changes only objects that were copied across before.
 */
import { types } from "node:util";
import { type BuiltIns, isReference, type Realm } from "./built-ins.js";
import { type Contents, contentsOf, copyKindOf, createCopy, fillCopy, sameContents } from "./copies.js";

/** Every message looks for changes in this many of the latest copies, if they are no larger than this. */
const MAX_WATCHED = 150;
const MAX_WATCHED_SIZE = 600;
const MAX_KEPT = 200;

export type RemoteKind = "function" | "array" | "object" | "promise";

export interface CodecSide {
  /** The sign of the ids that this side gives out. */
  sign: 1 | -1;
  realm: Realm;
  builtIns: BuiltIns;
  /** This side's own value for the name of a built-in that arrived. */
  builtInNamed(name: string): unknown;
  /** A built-in that may not be named is lent instead. */
  mayName?(name: string): boolean;
  standIn(kind: RemoteKind): object;
  /** Called as a value is sent. True if it must not be copied, whatever it is. */
  holdsBack?(value: object): boolean;
  onLend?(value: object): void;
  onBuiltInSent?(value: object, name: string): void;
  /** Whether a property may arrive in a copy. */
  admits?(key: unknown): boolean;
  onChange?(copy: object): void;
}

type Copy = { id: number; kind: string; contents: Contents };
type Node = [id: number, kind: string, items: unknown[], properties: unknown[], extra: unknown[]];
export type Encoded = [values: unknown[], nodes: Node[]];

const SYMBOLS = new Map<unknown, string>(
  Object.getOwnPropertyNames(Symbol).map((name) => [Reflect.get(Symbol, name), name]),
);
const malformed = (): TypeError => new TypeError("A malformed message arrived from the other sandbox.");
const listOf = (value: unknown): unknown[] => {
  if (!Array.isArray(value)) throw malformed();
  return value;
};

export type Codec = ReturnType<typeof createCodec>;

export function createCodec(side: CodecSide) {
  const ids = new Map<unknown, number>();
  const values = new Map<number, unknown>();
  const copies = new Map<unknown, Copy>();
  const standIns = new WeakSet<object>();
  const watched = new Set<object>();
  const kept = new Set<object>();
  let count = 0;

  const nameOf = (value: object) => (standIns.has(value) ? undefined : side.builtIns.nameOf(value));

  function register(value: unknown, id = ++count * side.sign): number {
    ids.set(value, id);
    values.set(id, value);
    return id;
  }

  function watch(value: object, { items, properties }: Contents): void {
    watched.delete(value);
    const size = items.length + properties.length + (ArrayBuffer.isView(value) ? value.byteLength / 16 : 0);
    if (size <= MAX_WATCHED_SIZE) watched.add(value);
    if (watched.size > MAX_WATCHED) watched.delete(watched.values().next().value as object);
  }

  function encodeSymbol(symbol: symbol): unknown {
    const [wellKnown, key] = [SYMBOLS.get(symbol), Symbol.keyFor(symbol)];
    if (wellKnown) return ["well-known", wellKnown];
    if (key !== undefined) return ["registered", key];
    const id = ids.get(symbol);
    return id ? ["ref", id] : ["symbol", register(symbol), symbol.description];
  }

  /** `alsoCheck` are values sent earlier whose changes must go with this message. */
  function encode(roots: unknown[], alsoCheck: unknown[] = []): Encoded {
    const nodes: Node[] = [];
    const introduced = new Map<unknown, unknown>();
    const toVisit = new Set<object>();

    function encodeValue(value: unknown): unknown {
      if (value === undefined) return [];
      if (typeof value === "number")
        return Number.isFinite(value) && !Object.is(value, -0)
          ? value
          : ["number", Object.is(value, -0) ? "-0" : `${value}`];
      if (typeof value === "bigint") return ["bigint", value.toString()];
      if (typeof value !== "symbol" && !isReference(value)) return value;
      // Nodes are not read in the order of their making, so each mention in one message introduces it.
      const encoded =
        introduced.get(value) ?? (typeof value === "symbol" ? encodeSymbol(value) : encodeReference(value));
      introduced.set(value, encoded);
      return encoded;
    }

    function encodeReference(value: object): unknown {
      const known = ids.get(value);
      if (known) {
        if (copies.has(value)) toVisit.add(value);
        else if (known * side.sign > 0) side.onLend?.(value);
        return ["ref", known];
      }
      const name = nameOf(value);
      if (name && (side.mayName?.(name) ?? true)) {
        side.onBuiltInSent?.(value, name);
        return ["built-in", name];
      }
      const id = register(value);
      const kind = name || side.holdsBack?.(value) ? undefined : copyKindOf(value, nameOf);
      if (!kind) {
        side.onLend?.(value);
        return ["remote", id, remoteKindOf(value)];
      }
      copies.set(value, { id, kind, contents: { items: [unsent], properties: [] } });
      toVisit.add(value);
      return ["ref", id];
    }

    function sendIfChanged(value: object): Contents {
      const copy = copies.get(value) as Copy;
      const contents = contentsOf(value, copy.kind);
      if (sameContents(contents, copy.contents)) return contents;
      copy.contents = contents;
      const extra = [Object.isFrozen(value), copy.kind === "error" ? Reflect.getPrototypeOf(value) : null];
      const [items, properties] = [contents.items.map(encodeValue), contents.properties.map(encodeValue)];
      nodes.push([copy.id, copy.kind, items, properties, extra.map(encodeValue)]);
      return contents;
    }

    const encoded = roots.map(encodeValue);
    for (const value of alsoCheck) if (copies.has(value)) toVisit.add(value as object);
    for (const group of [kept, watched])
      for (const value of group) if (!toVisit.has(value)) sendIfChanged(value);
    for (const value of toVisit) {
      const contents = sendIfChanged(value);
      watch(value, contents);
      for (const inner of contents.items) if (copies.has(inner)) toVisit.add(inner as object);
      for (const inner of contents.properties) if (copies.has(inner)) toVisit.add(inner as object);
    }
    return [encoded, nodes];
  }

  function foreignId(id: unknown): number {
    if (!Number.isSafeInteger(id) || (id as number) * side.sign >= 0) throw malformed();
    return id as number;
  }

  function introduce(id: unknown, make: () => unknown): unknown {
    if (!values.has(foreignId(id))) register(make(), id as number);
    return values.get(id as number);
  }

  function decodeValue(encoded: unknown): unknown {
    if (!isReference(encoded)) return encoded;
    const [tag, first, second] = listOf(encoded);
    if (isReference(first) || isReference(second)) throw malformed();
    switch (tag) {
      case undefined:
        return undefined;
      case "number":
        return Number(first);
      case "bigint":
        return BigInt(String(first));
      case "registered":
        return Symbol.for(String(first));
      case "well-known": {
        const symbol = Reflect.get(Symbol, String(first));
        if (typeof symbol !== "symbol") throw malformed();
        return symbol;
      }
      case "symbol":
        return introduce(first, () => Symbol(typeof second === "string" ? second : undefined));
      case "built-in":
        return side.builtInNamed(String(first));
      case "remote":
        return introduce(first, () => {
          const standIn = side.standIn(second as RemoteKind);
          standIns.add(standIn);
          return standIn;
        });
      case "ref":
        if (!values.has(first as number)) throw malformed();
        return values.get(first as number);
      default:
        throw malformed();
    }
  }

  function decode(message: unknown): unknown[] {
    const [roots, listed] = listOf(message);
    const nodes = listOf(listed).map(listOf) as Node[];
    const fresh = new Set<unknown>();
    for (const [id, kind, items] of nodes) {
      if (values.has(id)) continue;
      const first = listOf(items).slice(0, 2);
      const isPrimitive = (item: unknown) => !Array.isArray(item) || /^(number|bigint)$/.test(item[0]);
      const value = createCopy(kind, side.realm, first.filter(isPrimitive).map(decodeValue));
      copies.set(value, {
        id: register(value, foreignId(id)),
        kind,
        contents: { items: [], properties: [] },
      });
      fresh.add(value);
    }
    for (const [id, , items, properties, extra] of nodes) {
      const value = values.get(id) as object;
      const copy = copies.get(value);
      if (!copy) throw malformed();
      const [isFrozen, prototype] = listOf(extra).map(decodeValue);
      const admitted = listOf(properties)
        .map(decodeValue)
        .filter((_, at, all) => side.admits?.(all[at - (at % 3)]) ?? true);
      fillCopy(value, copy.kind, { items: listOf(items).map(decodeValue), properties: admitted });
      if (copy.kind === "error" && fresh.has(value) && isReference(prototype)) {
        const message = Reflect.getOwnPropertyDescriptor(value, "message")?.value;
        Reflect.set(
          value,
          "stack",
          `Error: ${typeof message === "string" ? message : ""}\n    at <another sandbox>`,
        );
        Reflect.setPrototypeOf(value, prototype);
      }
      if (isFrozen === true && !ArrayBuffer.isView(value)) Object.freeze(value);
      copy.contents = contentsOf(value, copy.kind);
      watch(value, copy.contents);
    }
    const decoded = listOf(roots).map(decodeValue);
    for (const [id] of nodes) if (!fresh.has(values.get(id))) side.onChange?.(values.get(id) as object);
    return decoded;
  }

  return {
    encode,
    decode,
    isStandIn: (value: unknown): boolean => standIns.has(value as object),
    hasCrossed: (value: unknown): boolean => ids.has(value),
    /** Whether `value` is this side's, and the other side has a stand-in for it. */
    isLent: (value: unknown): value is object =>
      isReference(value) && (ids.get(value) ?? 0) * side.sign > 0 && !copies.has(value),
    /** A copy as it last crossed. */
    copyOf: (value: unknown): Readonly<Copy> | undefined => copies.get(value),
    /** Watches `value` and the data in it for good, as a module's exports need. */
    keep(value: unknown): void {
      const found = new Set([value]);
      for (const each of found) {
        const contents = copies.get(each)?.contents;
        if (!contents || kept.size >= MAX_KEPT || found.size > MAX_KEPT / 4) continue;
        if (contents.items.length + contents.properties.length > MAX_WATCHED_SIZE) continue;
        kept.add(each as object);
        for (const inner of contents.properties) if (copies.has(inner)) found.add(inner);
      }
    },
  };
}

const unsent = Symbol("unsent");

function remoteKindOf(value: object): RemoteKind {
  if (typeof value === "function") return "function";
  if (types.isPromise(value) && !Object.hasOwn(value, "cancel")) return "promise";
  return Array.isArray(value) ? "array" : "object";
}
