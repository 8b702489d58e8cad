/**
 * A test that runs what the code wrote would give the code the suite's process. Such a test fails here,
 * for the reference too, so it is never counted as isolated.
 */
import Module from "node:module";
import vm from "node:vm";
import type { Realm } from "../bridge/built-ins.js";

const VM_FUNCTIONS = ["runInContext", "runInNewContext", "runInThisContext", "compileFunction", "Script"];

const guards = new WeakSet<object>();

/** Refuses the suite's own files. The runner and its compilers evaluate text all the time. */
export function refuseEvaluation(realm: Realm, repoDir: string): void {
  function check(trap: (...args: never[]) => unknown): void {
    const trace = { stack: "" };
    Error.captureStackTrace(trace, trap);
    const [, caller = ""] = `${trace.stack}`.split("\n");
    if (caller.includes(`${repoDir}/`) && !caller.includes("/node_modules/"))
      throw new Error("A test that evaluates text as code cannot be isolated.");
  }
  function apply(original: () => unknown, receiver: unknown, args: unknown[]): unknown {
    check(apply);
    return Reflect.apply(original, receiver, args);
  }
  function construct(original: () => unknown, args: unknown[], newTarget: object): object {
    check(construct);
    return Reflect.construct(original, args, newTarget as () => unknown);
  }
  for (const [holder, keys] of [
    [realm, ["eval", "Function"]],
    [vm, VM_FUNCTIONS],
  ] as const) {
    for (const key of keys.filter((each) => !guards.has(Reflect.get(holder, each)))) {
      const guard = new Proxy(Reflect.get(holder, key), { apply, construct });
      guards.add(guard);
      Reflect.set(holder, key, guard);
    }
  }
  Module.syncBuiltinESMExports();
}

/** `folder` is one that the code can write. */
export function refuseModulesIn(folder: string): void {
  const compile = Reflect.get(Module.prototype, "_compile");
  Reflect.set(Module.prototype, "_compile", function (this: Module, ...args: [string, string]) {
    if (args[1].startsWith(`${folder}/`))
      throw new Error("A test that loads a module from the temporary folder cannot be isolated.");
    return Reflect.apply(compile, this, args);
  });
}
