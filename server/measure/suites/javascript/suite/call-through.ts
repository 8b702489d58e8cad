/** A spy that passes the code's call on must not run it with the suite's files and programs. */
import { USE_YOUR_OWN } from "../bridge/stand-in.js";

let spied: { first: unknown } | undefined;

export const functionsOf = (holder: object): string[] =>
  Object.entries(Object.getOwnPropertyDescriptors(holder))
    .filter(([key, { value }]) => typeof value === "function" && /^[a-z]/.test(key))
    .map(([key]) => key);

/** Call it before any spy is put there. `name` is how the code's side finds its own `holder`. */
export function guardFunction(name: string, holder: object, key: string): boolean {
  const guarded = new Proxy(Reflect.get(holder, key), {
    apply(original, receiver, args) {
      if (spied && args[0] === spied.first) throw Symbol.for(`${USE_YOUR_OWN}${name}.${key}`);
      return Reflect.apply(original, receiver, args);
    },
  });
  return Reflect.set(holder, key, guarded);
}

/** Calls a spy for the code. If the spy calls through with the code's argument, the code is told to do that itself. */
export function callSpy(first: unknown, call: () => unknown): unknown {
  const outer = spied;
  spied = { first };
  try {
    return call();
  } catch (error) {
    if (typeof error === "symbol" && error.description?.startsWith(USE_YOUR_OWN)) return error;
    throw error;
  } finally {
    spied = outer;
  }
}
