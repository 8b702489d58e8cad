/** Follows the functions that a test hands over, since its assertions may be inside them. */
import { types } from "node:util";
import { isMock, isReference, sourceOf } from "../bridge/built-ins.js";
import { digest, type LedgerWriter } from "./ledgers.js";

const ASSERTS = /\b(expect|assert|should)\b|_assert|\bt\.assert\b/;
/** Such a callback is there to show that it is never called. */
const FORBIDS = /\b(fail|unreachable|throw)\b|\b(assert|ok)\)?\(false\b/;

const then = Reflect.get(Promise.prototype, "then");

export const isSpy = (value: object): boolean => isMock(value) || types.isProxy(value);

export function isAssertionError(error: unknown): boolean {
  if (!isReference(error)) return false;
  const { name, constructor: owner } = error as Error;
  return "matcherResult" in error || /Assert/.test(`${name} ${owner?.name}`);
}

const descriptions = new WeakMap<object, { name: string; asserts: boolean; usesThis: boolean }>();

export function describeCallback(callback: object) {
  const known = descriptions.get(callback);
  if (known) return known;
  const source = sourceOf(callback);
  // Runners number a file's imports, and the numbers change when a test is added to it.
  const name = digest(source.replace(/_\d+_/g, ""));
  const description = {
    name,
    asserts: ASSERTS.test(source) && !FORBIDS.test(source),
    usesThis: /\bthis\b/.test(source),
  };
  descriptions.set(callback, description);
  return description;
}

export function tallyOf({ ledger }: LedgerWriter, callback: object) {
  const { name, asserts } = describeCallback(callback);
  ledger.callbacks[name] ??= { asserts, completed: 0, threw: 0 };
  return ledger.callbacks[name];
}

/** Runs a callback for the code. One that asserts, and returns a promise, has completed only once that is fulfilled. */
export function runCallback(writers: LedgerWriter[], callback: object, call: () => unknown): unknown {
  const count = (outcome: "completed" | "threw") => () => {
    for (const writer of writers) tallyOf(writer, callback)[outcome]++;
  };
  try {
    const result = call();
    if (describeCallback(callback).asserts && types.isPromise(result) && !Object.hasOwn(result, "then"))
      void Reflect.apply(then, result, [count("completed"), count("threw")]);
    else count("completed")();
    return result;
  } catch (error) {
    count("threw")();
    throw error;
  }
}
