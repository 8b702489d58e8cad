/**
 * A test that runs what the code wrote would give the code the suite's process. Where a text came from cannot be
 * seen, so only the runner, and modules while they load, may evaluate any. Any other test that does, by itself or
 * through a dependency, fails here. It fails for the reference too, so it is never counted as isolated.
 */
import Module from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import vm from "node:vm";
import threads from "node:worker_threads";
import type { Realm } from "../bridge/built-ins.js";

const VM_FUNCTIONS = [
  "runInContext",
  "runInNewContext",
  "runInThisContext",
  "compileFunction",
  "createScript",
  "Script",
  "SourceTextModule",
];
const FUNCTION_SAMPLES = "[() => {}, async () => {}, function* () {}, async function* () {}]";

const RUNNER =
  /\/node_modules\/(@?(jest|vitest)|vite(-node)?|jest-(circus|config|environment-\w+|mock|runner|runtime|snapshot|util))\//;
const LOADER =
  /^node:internal\/modules\/|\/node_modules\/(jest-runtime|vite-node|jiti|vite\/.*\/module-runner|vitest\/.*\/module-evaluator)\b/;
const MAX_FRAMES = 50;
const FRAME_FILE = /^ +at (?!async )(?:.* \()?(.+):\d+:\d+\)?$/gm;

const EVALUATES = "A test that evaluates text as code cannot be isolated.";
const LOADS = "A test that loads a module from the temporary folder cannot be isolated.";

type Trap = (...args: never[]) => unknown;

const guards = new WeakSet<object>();

/** The files of the calls that led to `trap`, innermost first. */
function callersOf(trap: Trap): string[] {
  const before = {
    prepareStackTrace: Reflect.get(Error, "prepareStackTrace"),
    stackTraceLimit: Error.stackTraceLimit,
  };
  Error.prepareStackTrace = (_, sites) =>
    sites.flatMap((site) => (!site.isAsync() && site.getFileName()) || []);
  Error.stackTraceLimit = MAX_FRAMES;
  try {
    const trace: { stack?: string[] | string } = {};
    Error.captureStackTrace(trace, trap);
    const { stack = [] } = trace;
    // While another stack is being written, as by a source map library, V8 calls no hook and gives its own text.
    return typeof stack === "string" ? [...stack.matchAll(FRAME_FILE)].map(([, file = ""]) => file) : stack;
  } finally {
    Object.assign(Error, before);
  }
}

/** Has `check` see each use of `holder[key]` first. It is given the arguments, and the function that was called. */
function guard(holder: object, key: string, check: (args: unknown[], trap: Trap) => void): void {
  const unguarded = Reflect.get(holder, key);
  if (!unguarded || guards.has(unguarded)) return;
  function apply(original: () => unknown, receiver: unknown, args: unknown[]): unknown {
    check(args, apply);
    return Reflect.apply(original, receiver, args);
  }
  function construct(original: () => unknown, args: unknown[], newTarget: object): object {
    check(args, construct);
    return Reflect.construct(original, args, newTarget as () => unknown);
  }
  const value = new Proxy(unguarded, { apply, construct });
  guards.add(value);
  Reflect.defineProperty(holder, key, { value });
}

/** `sharedDir` is the folder that the code can write. */
export function refuseEvaluation(realm: Realm, repoDir: string, sharedDir: string): void {
  const isSuites = (file: string): boolean =>
    file.includes(`${repoDir}/`) && !file.includes("/node_modules/");

  function checkFile(file: unknown): void {
    const path = resolve(String(file).replace(/^file:\/\//, ""));
    if (path.startsWith(`${sharedDir}/`) && !path.endsWith(".json")) throw new Error(LOADS);
  }
  function checkCallers(_: unknown[], trap: Trap): void {
    const callers = callersOf(trap);
    const origin = callers.find((file) => LOADER.test(file) || isSuites(file));
    if (!RUNNER.test(callers[0] ?? "") && (!origin || isSuites(origin))) throw new Error(EVALUATES);
  }

  if (!guards.has(realm.Function)) {
    for (const sample of realm.Function(`return ${FUNCTION_SAMPLES}`)())
      guard(Object.getPrototypeOf(sample), "constructor", checkCallers);
    Reflect.set(realm, "Function", realm.Function.prototype.constructor);
  }
  guard(realm, "eval", checkCallers);
  for (const key of VM_FUNCTIONS) {
    guard(vm, key, (args, trap) => {
      const options = Object(args.at(-1));
      checkFile(options.filename ?? options.identifier);
      checkCallers(args, trap);
    });
  }
  guard(Module.prototype, "_compile", (args, trap) => {
    checkFile(args[1]);
    checkCallers(args, trap);
  });
  guard(process, "dlopen", ([, file]) => checkFile(file));
  guard(threads, "Worker", (args, trap) =>
    Object(args[1]).eval ? checkCallers(args, trap) : checkFile(args[0]),
  );
  Module.syncBuiltinESMExports();
}

/** Node.js reads ES modules where no other guard sees it. A `data:` address is a module's text. */
export function refuseImportsFrom(sharedDir: string): void {
  const hooks = `export async function resolve(specifier, context, next) {
    const found = await next(specifier, context), { protocol, href, pathname } = new URL(found.url);
    if (protocol === "data:" && context.parentURL?.startsWith("file:")) throw new Error(${JSON.stringify(EVALUATES)});
    if (href.startsWith(${JSON.stringify(`${pathToFileURL(sharedDir).href}/`)}) && !pathname.endsWith(".json"))
      throw new Error(${JSON.stringify(LOADS)});
    return found;
  }`;
  Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
}
