/**
 * What the code may do with what a test lends it. Anything that is not granted here is refused.
 *
 *   a function      call it, read its name, length, prototype and primitive properties, and add data to it
 *   a class         that, and read its static members
 *   a prototype     read it
 *   an instance     read it, call its methods, and change its data
 *   the runner's objects, and those that hold a file, socket, process or timer      nothing
 */
import {
  type BuiltIns,
  classOf,
  isHarmless,
  isMock,
  isReference,
  ownValue,
  sourceOf,
} from "../bridge/built-ins.js";
import type { Codec } from "../bridge/codec.js";
import { holderOf, KEEP_LOCALLY, perform } from "../bridge/stand-in.js";
import { isSpy } from "./callbacks.js";

const CHANGES = new Set(["set", "define", "delete", "setPrototype", "preventExtensions"]);
const LOOKUPS = new Set(["get", "describe", "has"]);
const FUNCTION_KEYS = new Set<unknown>(["name", "length", "prototype"]);
const STRUCTURAL_KEYS = new Set<unknown>(["__proto__", "constructor", "prototype"]);
/** With one of these, a function would be taken for a spy, or would decide a comparison. */
const MARKS = new Set<unknown>(["_isMockFunction", "isSinonProxy", "asymmetricMatch", "$$typeof"]);
/** Classes of Node.js that no module exports. */
const HANDLES = /^(Timeout|Immediate|FileHandle|FSWatcher|StatWatcher|CallSite)$/;

const withheld = new WeakSet<object>();
/** Grants nothing on one of the runner's objects, or on any that inherits from it. */
export const withhold = (value: object): void => void withheld.add(value);

export function createGrants(builtIns: BuiltIns, codec: () => Codec) {
  const prototypes = new WeakSet<object>();
  /** The keys that the code has added to each function. */
  const added = new WeakMap<object, Set<unknown>>();
  const isStandIn = (value: unknown): boolean => codec().isStandIn(value);

  function isOpaque(value: object): boolean {
    for (let each: object | null = value; each && !isStandIn(each); each = Reflect.getPrototypeOf(each)) {
      const name = builtIns.nameOf(each);
      if (withheld.has(each) || (name && !isHarmless(name)) || HANDLES.test(classOf(each)?.name ?? ""))
        return true;
    }
    return false;
  }

  function mayRead(target: object, key: unknown): boolean {
    if (typeof target !== "function" || FUNCTION_KEYS.has(key) || added.get(target)?.has(key)) return true;
    if (key === "caller" || key === "arguments") return false;
    const holder = holderOf(target, key as PropertyKey, (each) => isStandIn(each) || !!builtIns.nameOf(each));
    if (!holder || isStandIn(holder) || builtIns.nameOf(holder)) return true;
    if (isMock(target)) return false;
    if (sourceOf(target).startsWith("class")) return true;
    const property = Reflect.getOwnPropertyDescriptor(holder, key as PropertyKey);
    return !!property && "value" in property && !isReference(property.value);
  }

  function mayChange(target: unknown, key: unknown): boolean {
    if (!codec().isLent(target) || typeof target === "function" || STRUCTURAL_KEYS.has(key)) return false;
    if (prototypes.has(target) || classOf(target) || isOpaque(target)) return false;
    const holder = holderOf(target, key as PropertyKey, isStandIn);
    const old = holder && !isStandIn(holder) ? ownValue(holder, key as PropertyKey) : undefined;
    return typeof old !== "function" || isStandIn(old);
  }

  /** Plugins are marked in this way. Nothing that the function has is replaced, and it gains no method of the code's. */
  function addsData(target: object, key: unknown, value: unknown): boolean {
    if (typeof target !== "function" || isSpy(target) || isOpaque(target) || MARKS.has(key)) return false;
    const keys = added.get(target) ?? new Set();
    if (typeof value === "function" && value !== target) return false;
    if (!keys.has(key) && (key as PropertyKey) in target) return false;
    added.set(target, keys.add(key));
    return true;
  }

  /** As `this`, the code may offer its own objects and those that it could change anyway. */
  const mayBeThis = (value: unknown): boolean =>
    !isReference(value) ||
    isStandIn(value) ||
    !!codec().copyOf(value) ||
    (codec().isLent(value) && !prototypes.has(value) && !classOf(value) && !isOpaque(value));

  function answer(operation: string, args: unknown[]): unknown {
    const [target, key] = args;
    if (!codec().isLent(target)) throw new TypeError("That was not lent.");
    const run = (...given: unknown[]) => perform(operation, given, builtIns, isStandIn);

    if (operation === "apply") return run(target, mayBeThis(key) ? key : {}, ...args.slice(2));
    if (operation === "construct") return run(target, isStandIn(key) ? key : target, ...args.slice(2));
    if ((LOOKUPS.has(operation) || ["set", "define", "delete"].includes(operation)) && !isKey(key))
      throw new TypeError("That is not a key.");
    if (CHANGES.has(operation)) {
      const [, , value, receiver] = args;
      if (operation === "setPrototype" || operation === "preventExtensions") return KEEP_LOCALLY;
      if (operation !== "set") return mayChange(target, key) ? run(...args) : KEEP_LOCALLY;
      if (receiver === target && addsData(target, key, value)) return run(target, key, value, target);
      const isAllowed = isStandIn(receiver)
        ? !isOpaque(target) && key !== "__proto__"
        : mayChange(receiver, key);
      return isAllowed && !isOpaque(target) ? run(target, key, value, receiver) : KEEP_LOCALLY;
    }
    if (isOpaque(target)) return { keys: [], prototype: null, isExtensible: true }[operation];
    if (operation === "keys") return Reflect.ownKeys(target).filter((each) => mayRead(target, each));
    if (LOOKUPS.has(operation) && !mayRead(target, key)) return undefined;

    // What all objects of a kind inherit from must never be copied, since a copy can be changed.
    const inherited =
      operation === "prototype"
        ? Reflect.getPrototypeOf(target)
        : key === "prototype" && ownValue(target, key);
    if (isReference(inherited)) prototypes.add(inherited);
    return run(target, key, mayBeThis(args[2]) ? args[2] : target);
  }

  return { answer, holdsBack: (value: object): boolean => prototypes.has(value) || withheld.has(value) };
}

const isKey = (key: unknown): boolean => typeof key === "string" || typeof key === "symbol";
