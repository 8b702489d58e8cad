/** Makes the code's process look as the test has made its own: its clock, timers, environment and spies. */
import { syncBuiltinESMExports } from "node:module";
import { promisify } from "node:util";
import type { AnyFunction } from "../bridge/built-ins.js";

type Request = (operation: string, ...args: unknown[]) => unknown;

const RealDate = Date;

/** Timers run on the suite's side, so they keep their order with the test's, and obey its fake clock. */
export function forwardTimers(request: Request): void {
  const byNumber = new Map<number, Timeout>();
  let count = 0;

  class Timeout {
    readonly #number = ++count;
    #hasRef = true;

    constructor(kind: string, callback: () => void, delay: unknown) {
      byNumber.set(this.#number, this);
      request("timer", this.#number, kind, callback, typeof delay === "number" ? delay : Number(delay ?? 0));
    }
    #control(action: string): this {
      request("timer", this.#number, action);
      return this;
    }
    ref(): this {
      this.#hasRef = true;
      return this.#control("ref");
    }
    unref(): this {
      this.#hasRef = false;
      return this.#control("unref");
    }
    hasRef = (): boolean => this.#hasRef;
    refresh = (): this => this.#control("refresh");
    close = (): this => this.#control("clear");
    [Symbol.toPrimitive] = (): number => this.#number;
  }

  for (const kind of ["Timeout", "Interval", "Immediate"]) {
    const [set, clear] = [`set${kind}`, `clear${kind}`].map((name) => Reflect.get(globalThis, name));
    function forwarded(callback: AnyFunction, ...args: unknown[]): Timeout {
      if (typeof callback !== "function") return set(callback);
      const delay = kind === "Immediate" ? 0 : args.shift();
      const timer: Timeout = new Timeout(kind, () => void Reflect.apply(callback, timer, args), delay);
      return timer;
    }
    Reflect.set(forwarded, promisify.custom, set[promisify.custom]);
    Reflect.set(globalThis, `set${kind}`, forwarded);
    Reflect.set(globalThis, `clear${kind}`, (timer: unknown) => {
      const ours = timer instanceof Timeout ? timer : byNumber.get(timer as number);
      if (ours) ours.close();
      else clear(timer);
    });
  }
}

function dateWith(now: () => number): DateConstructor {
  return new Proxy(RealDate, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length ? args : [now()], newTarget),
    apply: () => new RealDate(now()).toString(),
  });
}

/** Returns a function that sets what `name` leads to, or with no value puts back what was there. */
export function createPatcher(
  valueNamed: (name: string) => unknown,
): (name: string, ...value: unknown[]) => void {
  const originals = new Map<string, PropertyDescriptor | undefined>();
  return (name, ...given) => {
    const [value, bigint] = given;
    if (bigint) Object.assign(value as object, { bigint });
    if (name === "cwd") return process.chdir(value as string);
    if (name === "env") {
      const { set, unset } = value as { set: object; unset: string[] };
      for (const key of unset) delete process.env[key];
      return void Object.assign(process.env, set);
    }
    if (name === "Date")
      return void (globalThis.Date = given.length ? dateWith(value as () => number) : RealDate);

    const dot = name.lastIndexOf(".");
    const [holder, key] = [valueNamed(name.slice(0, dot)) as object, name.slice(dot + 1)];
    if (!originals.has(name)) originals.set(name, Reflect.getOwnPropertyDescriptor(holder, key));
    const original = originals.get(name);
    if (given.length) Reflect.defineProperty(holder, key, { value, writable: true, configurable: true });
    else if (original) Reflect.defineProperty(holder, key, original);
    else Reflect.deleteProperty(holder, key);
    if (name.startsWith("node:")) syncBuiltinESMExports();
  };
}
