/** One QuickJS interpreter, bounded in memory and work. It exchanges nothing but text with the host. */
import { setFlagsFromString } from "node:v8";
import {
  newQuickJSWASMModule,
  newVariant,
  type QuickJSHandle,
  type QuickJSWASMModule,
  RELEASE_SYNC,
} from "quickjs-emscripten";
import { KB } from "../../../support/bytes.js";
import { messageOf } from "../../../support/refusal.js";

/** In pages of 64 KB: 256 MB for all guests. QuickJS's own limit does not add up allocations under WebAssembly. */
const MEMORY = { initial: 256, maximum: 4096 };
const STACK_BYTES = 64 * KB;
/** Work is counted, not timed, so every machine has the same limit: about half a second. A promise job is 1. */
const MAX_WORK = 150_000;
/** QuickJS asks whether to stop every 10,000 jumps or calls. */
const POLL_WORK = 500;
const HOST_CALL_WORK = 10;

/** A global that TypeScript declares only for browsers. */
declare const WebAssembly: { Memory: new (pages: typeof MEMORY) => never };

export class Spinning extends Error {}

export interface Guest {
  /** Calls the guest's function, then runs the promise jobs that follow from it. */
  call(text: string): number;
  /** Gives the guest a new allowance of work. */
  refill(): void;
  dispose(): void;
}

let loaded: Promise<QuickJSWASMModule> | undefined;

function load(): Promise<QuickJSWASMModule> {
  // For scripts this short, V8's optimising compiler costs more than it saves, and it delays the exit.
  setFlagsFromString("--liftoff-only");
  return newQuickJSWASMModule(newVariant(RELEASE_SYNC, { wasmMemory: new WebAssembly.Memory(MEMORY) }));
}

/** `source` is a function that takes `host` and gives the function that `call` calls. */
export async function startGuest(source: string, host: (text: string) => string): Promise<Guest> {
  loaded ??= load();
  let work = 0;
  const spent = (more = 0): boolean => (work += more) > MAX_WORK;
  const runtime = (await loaded).newRuntime({
    maxStackSizeBytes: STACK_BYTES,
    interruptHandler: () => spent(POLL_WORK),
  });
  const context = runtime.newContext();

  const invoke = (callee: QuickJSHandle, argument: QuickJSHandle): QuickJSHandle =>
    argument.consume(() => context.unwrapResult(context.callFunction(callee, context.undefined, argument)));
  const hostFunction = context.newFunction("host", (text) =>
    context.newString(spent(HOST_CALL_WORK) ? "null" : host(context.getString(text))),
  );
  const entry = context
    .unwrapResult(context.evalCode(source, "dialect"))
    .consume((setUp) => invoke(setUp, hostFunction));

  function call(text: string): number {
    const result = invoke(entry, context.newString(text)).consume((handle) => context.getNumber(handle));
    while (runtime.hasPendingJob() && !spent()) spent(context.unwrapResult(runtime.executePendingJobs(1000)));
    return result;
  }

  return {
    call(text) {
      try {
        const result = call(text);
        if (!spent()) return result;
      } catch (error) {
        if (!spent()) throw new Error(messageOf(error));
      }
      throw new Spinning();
    },
    refill() {
      work = 0;
    },
    dispose() {
      try {
        for (const part of [entry, context, runtime]) part.dispose();
      } catch {
        loaded = undefined; // a guest that ran out of stack or memory leaves the module unfit for more
      }
    },
  };
}
