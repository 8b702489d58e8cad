/**
 * Finds what a test has changed around the code: the environment, the clock, and spies on built-ins and dependencies.
 * Only changes are forwarded, so the runner's own arguments and variables never are.
 */
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import type { AnyFunction, Realm } from "../bridge/built-ins.js";
import { EXPORTS } from "../bridge/stand-in.js";
import { functionsOf, guardFunction } from "./call-through.js";
import { type Dependency, dependencies } from "./dependencies.js";

const { stringify } = JSON;
const currentFolder = process.cwd.bind(process);

const WATCHED: Record<string, string> = {
  console:
    "log info warn error debug trace dir table group groupCollapsed groupEnd time timeLog timeEnd assert count clear",
  process: "execArgv exit cwd emitWarning platform arch version versions hrtime uptime",
  "process.stdout": "write isTTY columns rows",
  "process.stderr": "write isTTY columns rows",
  Math: "random",
  Date: "now",
  performance: "now",
  globalThis:
    "fetch window document navigator location localStorage sessionStorage XMLHttpRequest WebSocket requestAnimationFrame cancelAnimationFrame",
};
/** These reach the suite's own files and programs, so a spy must not pass the code's call on to them. */
const POWERFUL = { "node:fs": fs, "node:fs.promises": fs.promises, "node:child_process": childProcess };
const RUNNER_VARIABLES = /^(NODE_OPTIONS|NODE_TEST_|NODE_CHANNEL|VITEST_|JEST_WORKER|TINYPOOL|_$|PWD$)/;

export function guardPowerfulModules(): void {
  for (const [name, holder] of Object.entries(POWERFUL))
    for (const key of functionsOf(holder)) guardFunction(name, holder, key);
  syncBuiltinESMExports();
}

type Forward = (name: string, ...value: unknown[]) => void;

/** Call it before the test's own code runs. `forwardsOutput` is for a program that a test has started. */
export function watchSurroundings(realm: Realm, forwardsOutput: boolean) {
  const holderAt = (path: string) => () =>
    path.split(".").reduce((holder, key) => holder && Reflect.get(holder, key), realm as object);
  const groups = [
    ...Object.entries(WATCHED).map(([name, keys]) => ({ name, find: holderAt(name), keys: keys.split(" ") })),
    ...Object.entries({ ...POWERFUL, "node:os": os }).map(([name, holder]) => ({
      name,
      find: () => holder as object,
      keys: functionsOf(holder),
    })),
  ].map((group) => {
    const original = group.keys.map((key) => Reflect.get(group.find() ?? {}, key));
    // What counts as changed from the start is always forwarded.
    if (forwardsOutput && group.name.startsWith("process."))
      original[group.keys.indexOf("write")] = undefined;
    if (group.name === "process") original[group.keys.indexOf("emitWarning")] = undefined;
    return { ...group, original, sent: [...original] };
  });
  const watched = new Set<Dependency>();
  const { Date: OriginalDate } = realm;
  const forwarders = new WeakMap<object, string>();
  const firstArguments = forwardsOutput ? "" : stringify(realm.process.argv);
  const sent = { Date: OriginalDate, env: "", keys: [] as string[], cwd: "", argv: firstArguments };

  function forwarder(target: string, call: AnyFunction): AnyFunction {
    forwarders.set(call, target);
    return call;
  }

  function forwardEnvironment(forward: Forward): void {
    const { env, argv } = realm.process;
    const [text, folder, argvText] = [stringify(env), currentFolder(), stringify(argv)];
    if (text !== sent.env) {
      const set = Object.fromEntries(Object.entries(env).filter(([key]) => !RUNNER_VARIABLES.test(key)));
      forward("env", { set, unset: sent.keys.filter((key) => !(key in set)) });
      Object.assign(sent, { env: text, keys: Object.keys(set) });
    }
    if (folder !== sent.cwd) forward("cwd", (sent.cwd = folder));
    if (argvText === sent.argv) return;
    sent.argv = argvText;
    const runners = new Set<string>(firstArguments ? JSON.parse(firstArguments).slice(1) : []);
    if (argvText === firstArguments || !Array.isArray(argv)) forward("process.argv");
    else
      forward(
        "process.argv",
        argv.map((word) => (runners.has(word) && word.includes("/") ? "runner" : word)),
      );
  }

  return {
    /** What a function stands for, if it is one that leads the code to a spy. */
    targetOf: (value: object): string | undefined => forwarders.get(value),
    forwardChanges(forward: Forward): void {
      forwardEnvironment(forward);
      if (realm.Date !== sent.Date) {
        sent.Date = realm.Date;
        forward(
          "Date",
          ...(realm.Date === OriginalDate ? [] : [forwarder("Date", () => new realm.Date().getTime())]),
        );
      }
      for (const each of dependencies) {
        if (!watched.has(each)) groups.push({ ...each, find: () => each.holder, sent: [...each.original] });
        watched.add(each);
      }
      for (const { name, find, keys, original, sent: last } of groups) {
        const holder = (find() ?? {}) as Record<string, unknown>;
        for (let at = 0; at < keys.length; at++) {
          const key = keys[at] as string;
          const value = holder[key];
          if (value === last[at]) continue;
          last[at] = value;
          if (value === original[at]) forward(`${name}.${key}`);
          else if (typeof value !== "function" || /^[A-Z]/.test(key)) forward(`${name}.${key}`, value);
          else {
            // A spy that returns `this` would lend all of a dependency. A built-in crosses only by name.
            const receiver = name.endsWith(EXPORTS) ? undefined : holder;
            const call = forwarder(`${name}.${key}`, (...args) => Reflect.apply(value, receiver, args));
            forward(
              `${name}.${key}`,
              call,
              ...(key === "hrtime" ? [forwarder(key, () => Reflect.get(value, "bigint")())] : []),
            );
          }
        }
      }
    },
  };
}

export type Surroundings = ReturnType<typeof watchSurroundings>;
