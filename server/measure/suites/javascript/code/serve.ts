/**
 * One process of the code, serving one process of the suite. It is blocked unless the suite is waiting
 * for it, and its event loop turns only during a `tick`. Nothing here is a guard: the code can change it all.
 */
import { createBuiltIns, isHarmless } from "../bridge/built-ins.js";
import { openChannel } from "../bridge/channel.js";
import { createPeer } from "../bridge/peer.js";
import { EXPORTS, perform, USE_YOUR_OWN } from "../bridge/stand-in.js";
import type { Alias } from "../places.js";
import { createLoader, type LoaderHooks } from "./loader.js";
import { resolveModule } from "./modules.js";
import { createPatcher, forwardTimers } from "./surroundings.js";

const [exit, nextTick] = [process.exit.bind(process), process.nextTick.bind(process)];
const { setImmediate, queueMicrotask } = globalThis;
/** Handles that never bring news by themselves. */
const IDLE_HANDLES = new Set(["PipeWrap", "TTYWrap"]);

export function serve(name: string): void {
  const leave = (): never => exit(0);
  const builtIns = createBuiltIns(globalThis);
  const patch = createPatcher(valueNamed);
  const originals = new Map<string, unknown>();
  const received = new Set<string>();
  const mocked = new Map<string, number>();
  const hooks: LoaderHooks = {
    aliases: [],
    isNative: true,
    mockOf(resolved) {
      const index = mocked.get(resolved);
      const [exports] = index === undefined ? [] : (peer.request("mock", index) as unknown[]);
      return exports === undefined ? undefined : { exports };
    },
  };
  const loader = createLoader(hooks);

  /** This side's own built-in or dependency, or a member of one. */
  function valueNamed(path: string): unknown {
    const [dependency = "", member] = path.split(EXPORTS);
    if (member === undefined) return builtIns.valueOf(path);
    try {
      const exports = loader.loadInstalled(resolveModule(dependency, `${process.cwd()}/_.js`, true), true);
      return member ? Reflect.get(exports as object, member.slice(1)) : exports;
    } catch {
      return {}; // only the tests have it, so a spy on it changes nothing here
    }
  }

  const operations: Record<string, (...args: never[]) => unknown> = {
    configure(aliases: Alias[], isNative: boolean) {
      Object.assign(hooks, { aliases, isNative });
    },
    mock(index: number, specifier: string, folder: string) {
      for (const isEsm of [true, false]) {
        try {
          mocked.set(resolveModule(specifier, `${folder}/_.ts`, isEsm, hooks.aliases), index);
        } catch {
          // The code cannot ask for a module that it cannot find.
        }
      }
      return [...mocked].find(([, each]) => each === index)?.[0];
    },
    load(file: string, isEsm: boolean, isMain: boolean) {
      const exports = loader.load(file, isMain);
      return isEsm ? { ...(exports as object) } : exports;
    },
    keep: (exports: unknown) => peer.codec.keep(exports),
    forget: loader.forget,
    replaceExport(file: string, key: string, value: unknown) {
      Reflect.defineProperty(loader.load(file) as object, key, {
        value,
        configurable: true,
        enumerable: true,
      });
    },
    patch(target: string, ...value: unknown[]) {
      if ((target.startsWith("node:") || target.includes(EXPORTS)) && !originals.has(target))
        originals.set(target, valueNamed(target));
      patch(target, ...value);
    },
  };

  const peer = createPeer(openChannel(name, "code", leave), {
    sign: -1,
    realm: globalThis,
    builtIns,
    mayName: (builtIn) => isHarmless(builtIn) || received.has(builtIn),
    builtInNamed(builtIn) {
      received.add(builtIn);
      return originals.get(builtIn) ?? builtIns.valueOf(builtIn);
    },
    onMalformed(error) {
      console.error(error);
      return leave();
    },
    answer: (operation, args) =>
      Object.hasOwn(operations, operation)
        ? Reflect.apply(operations[operation] as () => unknown, undefined, args)
        : perform(operation, args, builtIns, peer.codec.isStandIn),
    // A spy that passes a call on to Node.js or a dependency passes it on to this side's.
    around(operation, args, send) {
      const answer = send();
      const own =
        operation === "apply" && typeof answer === "symbol" && Symbol.keyFor(answer)?.split(USE_YOUR_OWN)[1];
      if (!own) return answer;
      const holder = valueNamed(own.slice(0, own.lastIndexOf(".")));
      const original = originals.get(own) ?? valueNamed(own);
      return Reflect.apply(original as () => unknown, holder, args.slice(2));
    },
  });

  forwardTimers(peer.request);
  process.execArgv = [];
  process.exit = ((code) => peer.request("exit", code ?? process.exitCode)) as typeof exit;
  process.on("uncaughtException", (error) => peer.request("uncaught", error));
  process.on("unhandledRejection", (error) => peer.request("unhandled", error));

  function endTick(): void {
    const isBusy = process.getActiveResourcesInfo().some((handle) => !IDLE_HANDLES.has(handle));
    peer.send("return", [[isBusy, process.exitCode]]);
    serveUntilTick();
  }

  /** A `nextTick` from a microtask runs once no microtask is left. */
  const afterMicrotasks = (then: () => void): void => queueMicrotask(() => nextTick(then));

  function serveUntilTick(): void {
    for (;;) {
      const [operation, args] = peer.receive();
      if (operation !== "tick") peer.serve(operation, args);
      else if (args[0] === true) return void setImmediate(() => afterMicrotasks(endTick));
      else return afterMicrotasks(() => afterMicrotasks(endTick));
    }
  }
  setImmediate(serveUntilTick);
}
