/** A proxy for an object on the other side, and the operations that such a proxy asks for. */
import { type BuiltIns, isReference, type Realm } from "./built-ins.js";
import type { RemoteKind } from "./codec.js";

/** The answer to `get` when the search reached one of these prototypes: the asker goes on in its own. */
const LOCAL_PROTOTYPE = /^(Object|\w*Function|Array|\w*Error)\.prototype$/;
const INHERITED = "holdout.inherited.";
/** The answer to a change that its side will not make. The asker then keeps the change to itself. */
export const KEEP_LOCALLY = Symbol.for("holdout.keep-locally");

/** Starts the answer of a spy that passed its call on to a built-in, which the asker must then call itself. */
export const USE_YOUR_OWN = "holdout.use-your-own.";
/** After a dependency's file or name, it names the dependency's exports, as `node:fs` names a built-in's. */
export const EXPORTS = ":exports";

export interface StandInHooks {
  realm: Realm;
  request: (operation: string, ...args: unknown[]) => unknown;
  /** Whether a stand-in may have this property. */
  admits?: (key: unknown) => boolean;
}

const FIELDS = ["value", "get", "set", "writable", "enumerable", "configurable"] as const;
const fieldsOf = (descriptor: PropertyDescriptor): unknown[] =>
  FIELDS.filter((field) => field in descriptor).flatMap((field) => [field, descriptor[field]]);

export function descriptorOf(fields: unknown): PropertyDescriptor {
  const descriptor = Object.create(null);
  const list = Array.isArray(fields) ? fields : [];
  for (let at = 0; at < list.length; at += 2)
    if (FIELDS.includes(list[at])) descriptor[list[at]] = list[at + 1];
  return descriptor;
}

export function createStandIn(
  kind: RemoteKind,
  { realm, request, admits = () => true }: StandInHooks,
): object {
  // A bound function can be constructed, and has no `prototype` that the proxy would have to report.
  const shadow: object = kind === "function" ? function () {}.bind(null) : kind === "array" ? [] : {};
  const local = new Map<PropertyKey, PropertyDescriptor>();

  /** A proxy may report a property as fixed only if its target has it so. */
  function describe(key: PropertyKey): PropertyDescriptor | undefined {
    if (!admits(key)) return undefined;
    const fields = local.has(key) ? fieldsOf(local.get(key) ?? {}) : request("describe", proxy, key);
    if (fields === undefined) return undefined;
    const descriptor = descriptorOf(fields);
    if (!descriptor.configurable) Reflect.defineProperty(shadow, key, descriptor);
    return descriptor;
  }

  function keys(): (string | symbol)[] {
    const listed = (request("keys", proxy) as (string | symbol)[]).filter(admits);
    return [...new Set([...listed, ...(local.keys() as Iterable<string | symbol>)])];
  }

  function fixShadow(): void {
    const listed = keys();
    for (const key of Reflect.ownKeys(shadow)) if (!listed.includes(key)) Reflect.deleteProperty(shadow, key);
    for (const key of listed) Reflect.defineProperty(shadow, key, describe(key) ?? {});
    Reflect.setPrototypeOf(shadow, request("prototype", proxy) as object | null);
    Reflect.preventExtensions(shadow);
  }

  const proxy: object = new Proxy(shadow, {
    get(_, key, receiver) {
      if (!admits(key)) return undefined;
      const own = local.get(key);
      if (own) return own.get ? own.get.call(receiver) : own.value;
      const value = request("get", proxy, key, receiver);
      const inherited = typeof value === "symbol" && Symbol.keyFor(value)?.split(INHERITED)[1];
      if (!inherited || !LOCAL_PROTOTYPE.test(`${inherited}.prototype`)) return value;
      const owner = Reflect.get(realm, inherited) ?? realm.Function;
      return Reflect.get(owner.prototype, key, receiver);
    },
    set(_, key, value, receiver) {
      const answer = local.has(key) ? KEEP_LOCALLY : request("set", proxy, key, value, receiver);
      if (answer !== KEEP_LOCALLY) return answer === true;
      const descriptor = { value, writable: true, enumerable: true, configurable: true };
      return receiver === proxy
        ? !!local.set(key, descriptor)
        : Reflect.defineProperty(receiver, key, descriptor);
    },
    defineProperty(_, key, descriptor) {
      const answer = request("define", proxy, key, fieldsOf(descriptor));
      if (answer === KEEP_LOCALLY) local.set(key, descriptor);
      if (answer && (descriptor.configurable === false || Object.hasOwn(shadow, key))) describe(key);
      return !!answer;
    },
    deleteProperty: (_, key) =>
      (local.delete(key) || !!request("delete", proxy, key)) && Reflect.deleteProperty(shadow, key),
    has: (_, key) => admits(key) && (local.has(key) || request("has", proxy, key) === true),
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) => describe(key),
    getPrototypeOf: () => request("prototype", proxy) as object | null,
    setPrototypeOf: (_, prototype) => request("setPrototype", proxy, prototype) === true,
    isExtensible() {
      if (Reflect.isExtensible(shadow) && request("isExtensible", proxy) === false) fixShadow();
      return Reflect.isExtensible(shadow);
    },
    preventExtensions() {
      request("preventExtensions", proxy);
      fixShadow();
      return true;
    },
    apply: (_, receiver, args) => request("apply", proxy, receiver, ...args),
    construct: (_, args, newTarget) => request("construct", proxy, newTarget, ...args) as object,
  });
  return proxy;
}

/** The object in `target`'s chain at which a search for `key` ends: it has the key, or cannot be seen into. */
export function holderOf(
  target: object,
  key: PropertyKey,
  stopsAt: (holder: object) => boolean,
): object | null {
  let holder: object | null = target;
  while (holder && !stopsAt(holder) && !Object.hasOwn(holder, key)) holder = Reflect.getPrototypeOf(holder);
  return holder;
}

/** Does what a stand-in on the other side asked for. It checks no permission. */
export function perform(
  operation: string,
  [target, ...args]: unknown[],
  builtIns: BuiltIns,
  isStandIn: (value: unknown) => boolean,
): unknown {
  if (!isReference(target)) throw new TypeError("Only an object can be operated on.");
  const [first, ...rest] = args;
  const key = typeof first === "symbol" || typeof first === "string" ? first : "";
  const localName = (holder: object) => LOCAL_PROTOTYPE.exec(builtIns.nameOf(holder) ?? "")?.[1];
  switch (operation) {
    case "get": {
      const holder = holderOf(target, key, (each) => isStandIn(each) || !!localName(each));
      const inherited = holder && !isStandIn(holder) && localName(holder);
      if (!inherited) return Reflect.get(target, key, rest[0]);
      // A proxy may answer for keys that it does not own.
      const answer = key in holder ? undefined : Reflect.get(target, key, rest[0]);
      return answer === undefined ? Symbol.for(`${INHERITED}${inherited}`) : answer;
    }
    case "set":
      return Reflect.set(target, key, rest[0], rest[1]);
    case "describe": {
      const descriptor = Reflect.getOwnPropertyDescriptor(target, key);
      return descriptor && fieldsOf(descriptor);
    }
    case "define":
      return Reflect.defineProperty(target, key, descriptorOf(rest[0]));
    case "delete":
      return Reflect.deleteProperty(target, key);
    case "has":
      return Reflect.has(target, key);
    case "keys":
      return Reflect.ownKeys(target);
    case "prototype":
      return Reflect.getPrototypeOf(target);
    case "setPrototype":
      return Reflect.setPrototypeOf(target, first as object | null);
    case "isExtensible":
      return Reflect.isExtensible(target);
    case "preventExtensions":
      return Reflect.preventExtensions(target);
    case "apply":
      return Reflect.apply(target as () => unknown, first, rest);
    case "construct":
      return Reflect.construct(target as () => unknown, rest, first as () => unknown);
    default:
      throw new TypeError("An unknown operation was asked for.");
  }
}
