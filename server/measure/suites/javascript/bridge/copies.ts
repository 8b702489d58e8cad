/** The kinds of object that cross by value: how to take one apart, and how to build and refill one. */
import { createPrivateKey, createPublicKey, createSecretKey, type KeyObject } from "node:crypto";
import { types } from "node:util";
import { classOf, ownValue, type Realm } from "./built-ins.js";

/** An object's state, one level deep. */
export interface Contents {
  /** What is not in its properties: elements, entries, bytes, a time. */
  items: unknown[];
  /** Key, value and whether it is enumerable, for each property in turn. */
  properties: unknown[];
}

interface CopyKind<Value = never> {
  items?(value: Value): unknown[];
  /** Gets only the primitives among the items. */
  create(realm: Realm, items: unknown[]): object;
  fill?(value: Value, items: unknown[]): void;
  /** Its elements are among its keys too. */
  isIndexed?: boolean;
}

const MAX_ARRAY_LENGTH = 2 ** 32 - 1;

const bytesOf = (value: ArrayBufferView | ArrayBuffer): Buffer =>
  ArrayBuffer.isView(value)
    ? Buffer.from(value.buffer, value.byteOffset, value.byteLength)
    : Buffer.from(value);

function binary(create: (realm: Realm, bytes: ArrayBuffer) => object): CopyKind<ArrayBufferView> {
  return {
    isIndexed: true,
    items: (value) => [bytesOf(value).toString("base64")],
    create: (realm, [text]) =>
      create(realm, new realm.ArrayBuffer(Buffer.byteLength(String(text), "base64"))),
    fill: (value, [text]) => void bytesOf(value).write(String(text), "base64"),
  };
}

const VIEWS = [
  "Int8Array",
  "Uint8Array",
  "Uint8ClampedArray",
  "Int16Array",
  "Uint16Array",
  "Int32Array",
  "Uint32Array",
  "Float32Array",
  "Float64Array",
  "BigInt64Array",
  "BigUint64Array",
  "DataView",
];
const boxed: CopyKind<object> = {
  isIndexed: true,
  items: (value) => [value.valueOf()],
  create: (realm, [primitive]) => realm.Object(primitive),
};
/** Stands for an element that an array lacks. */
export const HOLE = Symbol.for("holdout.hole");

const KINDS: Record<string, CopyKind> = {
  Object: { create: (realm) => new realm.Object() },
  bare: { create: () => Object.create(null) },
  error: {
    create(realm) {
      const error = new realm.Error();
      return Object.defineProperty(error, "stack", { value: "", writable: true, configurable: true });
    },
  },
  Array: {
    isIndexed: true,
    items(array: unknown[]) {
      const items: unknown[] = [];
      for (let at = 0; at < array.length; at++) items.push(at in array ? array[at] : HOLE);
      return items;
    },
    create: (realm) => new realm.Array(),
    fill(array: unknown[], items) {
      Reflect.set(array, "length", Math.min(items.length, MAX_ARRAY_LENGTH));
      items.forEach((item, at) => {
        if (item === HOLE) Reflect.deleteProperty(array, at);
        else Reflect.set(array, at, item);
      });
    },
  },
  Map: {
    items: (map: Map<unknown, unknown>) => [...Map.prototype.entries.call(map)].flat(),
    create: (realm) => new realm.Map(),
    fill(map: Map<unknown, unknown>, items) {
      Map.prototype.clear.call(map);
      for (let at = 0; at < items.length; at += 2) Map.prototype.set.call(map, items[at], items[at + 1]);
    },
  },
  Set: {
    items: (set: Set<unknown>) => [...Set.prototype.values.call(set)],
    create: (realm) => new realm.Set(),
    fill(set: Set<unknown>, items) {
      Set.prototype.clear.call(set);
      for (const item of items) Set.prototype.add.call(set, item);
    },
  },
  Date: {
    items: (date: Date) => [getTime.call(date)],
    create: (realm) => new realm.Date(0),
    fill: (date: Date, [time]) => void setTime.call(date, Number(time)),
  },
  RegExp: {
    items: ({ source, flags }: RegExp) => [source, flags],
    create: (realm, [source, flags]) => new realm.RegExp(String(source), String(flags)),
  },
  "node:url.URL": {
    isIndexed: true,
    items: (url: URL) => [url.href],
    create: (_, [href]) => new URL(String(href)),
    fill: (url: URL, [href]) => void Reflect.set(url, "href", String(href)),
  },
  "node:url.URLSearchParams": {
    isIndexed: true,
    items: (query: URLSearchParams) => [query.toString()],
    create: () => new URLSearchParams(),
    fill(query: URLSearchParams, [text]) {
      for (const key of Array.from(query.keys())) query.delete(key);
      for (const [key, value] of new URLSearchParams(String(text))) query.append(key, value);
    },
  },
  KeyObject: {
    isIndexed: true,
    items: (key: KeyObject) => [
      key.type,
      key.type === "secret"
        ? key.export().toString("base64")
        : key.export({ format: "pem", type: key.type === "public" ? "spki" : "pkcs8" }),
    ],
    create: (_, [type, text]) =>
      type === "secret"
        ? createSecretKey(String(text), "base64")
        : (type === "public" ? createPublicKey : createPrivateKey)(String(text)),
  },
  "node:buffer.Buffer": binary((_, bytes) => Buffer.from(bytes)),
  ArrayBuffer: binary((_, bytes) => bytes),
  ...Object.fromEntries(
    VIEWS.map((name) => [name, binary((realm, bytes) => new (Reflect.get(realm, name))(bytes))]),
  ),
  ...Object.fromEntries(["String", "Number", "Boolean", "BigInt", "Symbol"].map((name) => [name, boxed])),
};
const [getTime, setTime] = [Reflect.get(Date.prototype, "getTime"), Reflect.get(Date.prototype, "setTime")];

function kindNamed(name: string): CopyKind<object> {
  if (!Object.hasOwn(KINDS, name)) throw new TypeError("An unknown kind of value arrived.");
  return KINDS[name] as CopyKind<object>;
}

/** The kind as which `value` is copied, or undefined if it must stay where it is. */
export function copyKindOf(value: object, nameOf: (prototype: object) => string | undefined) {
  if (typeof value === "function" || types.isProxy(value) || classOf(value)) return undefined;
  if (types.isNativeError(value)) return "error";

  const prototype = Reflect.getPrototypeOf(value);
  // To ask a stand-in anything now would send a message in the middle of another.
  if (types.isProxy(prototype)) return undefined;
  const className = String(ownValue((prototype && classOf(prototype)) ?? {}, "name"));
  if (className.endsWith("KeyObject") && types.isKeyObject(value)) return "KeyObject";
  const name = prototype ? nameOf(prototype)?.replace(/\.prototype$/, "") : "bare";
  // Fake clocks make dates of a class of their own.
  if (types.isDate(value) && /^(Clock|Mock)Date$/.test(className)) return "Date";
  if (name === undefined || !Object.hasOwn(KINDS, name)) return undefined;
  if (name !== "Object" && name !== "bare")
    return name === "Array" && !Array.isArray(value) ? undefined : name;
  if (types.isArgumentsObject(value)) return undefined;
  const isData = (key: PropertyKey) => "value" in (Reflect.getOwnPropertyDescriptor(value, key) ?? {});
  return Reflect.ownKeys(value).every(isData) ? name : undefined;
}

function propertyKeys(value: object, kind: string): PropertyKey[] {
  if (!kindNamed(kind).isIndexed)
    return Reflect.ownKeys(value).filter((key) => key !== "stack" || kind !== "error");
  if (kind !== "Array") return [];
  const keys = Reflect.ownKeys(value);
  return keys.slice(keys.lastIndexOf("length") + 1);
}

export function contentsOf(value: object, kind: string): Contents {
  const properties: unknown[] = [];
  for (const key of propertyKeys(value, kind)) {
    const property = Reflect.getOwnPropertyDescriptor(value, key);
    if (property)
      properties.push(key, property.get ? Reflect.get(value, key) : property.value, property.enumerable);
  }
  return { items: kindNamed(kind).items?.(value) ?? [], properties };
}

const sameItems = (a: unknown[], b: unknown[]): boolean =>
  a.length === b.length && a.every((item, at) => Object.is(item, b[at]));

export const sameContents = (a: Contents, b: Contents): boolean =>
  sameItems(a.items, b.items) && sameItems(a.properties, b.properties);

export const createCopy = (kind: string, realm: Realm, items: unknown[]): object =>
  kindNamed(kind).create(realm, items);

/** Properties are defined and never assigned, so `__proto__` is a key like any other. */
export function fillCopy(value: object, kind: string, { items, properties }: Contents): void {
  kindNamed(kind).fill?.(value, items);
  const keys = properties.filter((_, at) => at % 3 === 0);
  const old = propertyKeys(value, kind);
  const firstMoved = old.findIndex((key, at) => key !== keys[at]);
  if (firstMoved >= 0) for (const key of old.slice(firstMoved)) Reflect.deleteProperty(value, key);
  if (kindNamed(kind).isIndexed && kind !== "Array") return;
  for (let at = 0; at < properties.length; at += 3) {
    const key = properties[at];
    if (typeof key !== "string" && typeof key !== "symbol") throw new TypeError("A key of no kind arrived.");
    if (kind === "Array" && (key === "length" || (typeof key === "string" && /^\d+$/.test(key)))) continue;
    const existing = Reflect.getOwnPropertyDescriptor(value, key);
    if (existing && !("value" in existing)) continue;
    const access = existing ? {} : { writable: true, configurable: true };
    Reflect.defineProperty(value, key, {
      value: properties[at + 1],
      enumerable: !!properties[at + 2],
      ...access,
    });
  }
}
