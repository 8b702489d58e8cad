/** One QuickJS interpreter, bounded in memory and work. It exchanges nothing but text with the host. */
import { newQuickJSWASMModule, type QuickJSHandle, type QuickJSWASMModule } from "quickjs-emscripten";
import { messageOf } from "../../support/refusal.js";

const MEMORY_BYTES = 64 * 2 ** 20;
const STACK_BYTES = 64 * 2 ** 10;
/** QuickJS asks whether to stop every 10,000 jumps or calls. Counting, not timing, gives every machine the same limit. */
const MOST_POLLS = 300;
const MOST_JOBS = 200_000;

export class Spinning extends Error {}

export interface Guest {
  /** Calls the guest's function, then runs the promise jobs that follow from it. */
  call(text: string): number;
  /** Gives the guest a new allowance of work. */
  refill(): void;
  dispose(): void;
}

let loaded: Promise<QuickJSWASMModule> | undefined;

/** `source` is a function that takes `host` and gives the function that `call` calls. */
export async function startGuest(source: string, host: (text: string) => string): Promise<Guest> {
  loaded ??= newQuickJSWASMModule();
  let polls = 0;
  let jobs = 0;
  const spent = (): boolean => polls > MOST_POLLS || jobs > MOST_JOBS;
  const runtime = (await loaded).newRuntime({
    memoryLimitBytes: MEMORY_BYTES,
    maxStackSizeBytes: STACK_BYTES,
    interruptHandler: () => ++polls > MOST_POLLS,
  });
  const context = runtime.newContext();

  const invoke = (callee: QuickJSHandle, argument: QuickJSHandle): QuickJSHandle =>
    argument.consume(() => context.unwrapResult(context.callFunction(callee, context.undefined, argument)));
  const hostFunction = context.newFunction("host", (text) =>
    context.newString(host(context.getString(text))),
  );
  const entry = context
    .unwrapResult(context.evalCode(source, "dialect"))
    .consume((setUp) => invoke(setUp, hostFunction));

  function call(text: string): number {
    const result = invoke(entry, context.newString(text)).consume((handle) => context.getNumber(handle));
    while (runtime.hasPendingJob() && !spent())
      jobs += context.unwrapResult(runtime.executePendingJobs(1000));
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
      polls = jobs = 0;
    },
    dispose() {
      try {
        for (const part of [entry, context, runtime]) part.dispose();
      } catch {
        loaded = undefined; // a guest that overran the host's stack leaves the module unfit for more
      }
    },
  };
}
