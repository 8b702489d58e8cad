/**
 * What JavaScript and Node.js themselves provide crosses by name, and each side uses its own. So a test
 * that hands over `fs.readFileSync`, or anything that leads to `Function`, lends nothing.
 */
import { builtinModules, createRequire } from "node:module";

export type Realm = typeof globalThis;
export type AnyFunction = (...args: unknown[]) => unknown;

export const isReference = (value: unknown): value is object =>
  (typeof value === "object" && value !== null) || typeof value === "function";

export const ownValue = (holder: object, key: PropertyKey): unknown =>
  Reflect.getOwnPropertyDescriptor(holder, key)?.value;

const functionToString: () => string = Reflect.get(Function.prototype, "toString");
export const sourceOf = (value: object): string => Reflect.apply(functionToString, value, []);

/** The class of which `value` is the prototype. */
export function classOf(value: object): AnyFunction | undefined {
  const owner = ownValue(value, "constructor");
  return typeof owner === "function" && ownValue(owner, "prototype") === value
    ? (owner as AnyFunction)
    : undefined;
}

const load = createRequire(process.execPath);
const NAMESPACES = ["Object", "Array", "Number", "String", "Promise", "Date", "Reflect", "JSON", "Math"];
const GLOBALS = [
  "eval",
  // By its source too, unless a guard stands in its place.
  "Function",
  "parseInt",
  "parseFloat",
  "isNaN",
  "isFinite",
  "structuredClone",
  "queueMicrotask",
  "encodeURIComponent",
  "decodeURIComponent",
  "process",
  "console",
  "AbortController",
  "AbortSignal",
  "Event",
  "EventTarget",
  "TextEncoder",
  "TextDecoder",
  "WebAssembly",
];
/** Classes of the language that are no globals. */
const UNLISTED: Record<string, unknown> = {
  AsyncFunction: (async () => {}).constructor,
  GeneratorFunction: function* () {}.constructor,
  AsyncGeneratorFunction: async function* () {}.constructor,
};

const HARMLESS = new RegExp(
  `^(${[
    "Object|Array|String|Number|Boolean|BigInt|Symbol|Date|RegExp|Promise|(Weak)?(Map|Set)|\\w*Error",
    "(Big)?(Int|Uint|Float)\\d+(Clamped)?Array|ArrayBuffer|DataView|Abort(Controller|Signal)|Event(Target)?",
    "node:events|node:stream(\\.(Readable|Writable|Duplex|Transform|PassThrough))?",
    "node:buffer\\.Buffer|node:url\\.URL(SearchParams)?",
  ].join("|")})(\\.prototype)?$|^(Async)?(Generator)?Function\\.prototype$`,
);

/** The classes that reach no file, process or compiler. The code may name only these. */
export const isHarmless = (name: string): boolean => HARMLESS.test(name);

export interface BuiltIns {
  nameOf(value: object): string | undefined;
  /** The suite's side looks up no name that it has not checked. */
  valueOf(name: string): unknown;
}

export function createBuiltIns(realm: Realm): BuiltIns {
  const names = new Map<unknown, string>();
  const indexed = new Set<string>();
  const loaded = (process as unknown as { moduleLoadList: string[] }).moduleLoadList;
  let loadedCount = 0;

  function add(value: unknown, name: string): void {
    if (!isReference(value) || names.has(value) || languageName(value)) return;
    names.set(value, name);
    const prototype = typeof value === "function" && ownValue(value, "prototype");
    if (isReference(prototype) && !names.has(prototype)) names.set(prototype, `${name}.prototype`);
  }

  function addWithMembers(holder: unknown, name: string): void {
    add(holder, name);
    if (!isReference(holder)) return;
    for (const key of Object.getOwnPropertyNames(holder)) {
      const member = ownValue(holder, key);
      if (typeof member === "function" && !isMock(member)) add(member, `${name}.${key}`);
    }
  }

  /** A module that was never loaded can be in nobody's hands. */
  function addLoadedModules(): void {
    while (loadedCount < loaded.length) {
      const module = loaded[loadedCount++]?.replace("NativeModule ", "") ?? "";
      if (indexed.has(module) || !builtinModules.includes(module) || module.startsWith("_")) continue;
      indexed.add(module);
      addWithMembers(load(module), `node:${module}`);
    }
  }

  for (const scope of new Set([realm, globalThis])) {
    add(scope, "globalThis");
    for (const name of NAMESPACES) addWithMembers(Reflect.get(scope, name), name);
    for (const name of GLOBALS) add(Reflect.get(scope, name), name);
    for (const name of ["env", "stdout", "stderr"]) add(Reflect.get(scope.process, name), `process.${name}`);
  }
  addLoadedModules();

  return {
    nameOf(value) {
      addLoadedModules();
      return names.get(value) ?? languageName(value);
    },
    valueOf(name) {
      const [first = "", ...path] = name.split(".");
      const root = first.startsWith("node:") ? load(first) : (UNLISTED[first] ?? Reflect.get(realm, first));
      return path.reduce((holder, key) => holder?.[key], root);
    },
  };
}

/** Knows the language's classes by their source, so those of every realm are found. */
function languageName(value: object): string | undefined {
  const owner = classOf(value) ?? (typeof value === "function" ? value : undefined);
  if (!owner || !Object.hasOwn(owner, "prototype")) return undefined;
  const name = /^function (\w+)\(\) \{ \[native code\] \}$/.exec(sourceOf(owner))?.[1];
  if (!name || !(name in globalThis || name in UNLISTED)) return undefined;
  return owner === value ? name : `${name}.prototype`;
}

export const isMock = (value: object): boolean =>
  Object.hasOwn(value, "_isMockFunction") || Object.hasOwn(value, "isSinonProxy");
