/** Jest's `testRunner`: it wraps jest-circus, and follows its events. */
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { types } from "node:util";
import type { Realm } from "../../bridge/built-ins.js";
import type { Alias } from "../../places.js";
import { dependencies, noteImport } from "../dependencies.js";
import { createNamer, plan, reportFailure, shouldRun, write } from "../journal.js";
import { beginFile, disconnect, endTest, type MockCall, resetModules, startTest } from "../session.js";

interface CircusNode {
  name: string;
  mode?: string;
  errors?: unknown[];
  children?: CircusNode[];
}
interface CircusEvent {
  name: string;
  test?: CircusNode;
  hook?: { type: string; parent: CircusNode };
  error?: unknown;
}
interface JestEnvironment {
  global: Realm;
  handleTestEvent?(event: CircusEvent, state: { rootDescribeBlock: CircusNode }): unknown;
}
interface JestConfig {
  moduleNameMapper: [string, string | string[]][];
  setupFiles: string[];
  setupFilesAfterEnv: string[];
}
type JestRuntime = Record<string, (...args: unknown[]) => unknown>;
interface JestFileResult {
  testExecError?: unknown;
  testResults: { ancestorTitles: string[]; title: string; status: string; failureMessages: string[] }[];
}

/** Jest finds its runner from its own packages, and so do we. Before version 27 that was another one. */
function findRunner(): (...args: unknown[]) => Promise<JestFileResult> {
  const config = Object.keys(createRequire(process.execPath).cache).find((path) =>
    path.includes("/jest-config/"),
  );
  const load = createRequire(config ?? realpathSync(process.argv[1] ?? ""));
  let runner: { default?: never };
  try {
    runner = load("jest-circus/runner");
  } catch {
    runner = load("jest-jasmine2");
  }
  return runner.default ?? (runner as never);
}

/** Types are no part of a test's result, and a stand-in has none. */
function silenceTypeErrors(): void {
  for (const [path, module] of Object.entries(createRequire(process.execPath).cache)) {
    const prototype = /\/ts-jest\/.*\/config-set\.js$/.test(path) && module?.exports.ConfigSet?.prototype;
    if (prototype) prototype.shouldReportDiagnostics = () => false;
  }
}

/** The test and the code must get the same mock, so each factory runs once. The code cannot wait for one. */
function followEsmMocks(runtime: JestRuntime): (specifier: string) => unknown {
  const mocks = new Map<unknown, () => unknown>();
  const { setModuleMock } = runtime;
  runtime.setModuleMock = (from, specifier, factory, ...rest) => {
    let [made, exports]: unknown[] = [];
    const make = (): unknown => {
      if (made) return made;
      made = (factory as () => unknown)();
      if (types.isPromise(made))
        made.then(
          (value) => (exports = value),
          () => {},
        );
      else exports = made;
      return made;
    };
    mocks.set(specifier, () => make() && exports && { __esModule: true, ...exports });
    if (types.isAsyncFunction(factory)) queueMicrotask(make);
    return setModuleMock?.call(runtime, from, specifier, make, ...rest);
  };
  return (specifier) => mocks.get(specifier)?.();
}

function followModules(runtime: JestRuntime) {
  let mocksServed = 0;
  const after = (method: string, then: () => void): void => {
    const original = runtime[method];
    if (!original) return;
    runtime[method] = (...args) => {
      then();
      return Reflect.apply(original, runtime, args);
    };
  };
  after("requireMock", () => mocksServed++);
  for (const method of ["resetModules", "isolateModules", "isolateModulesAsync"]) after(method, resetModules);
  const { requireModuleOrMock } = runtime;
  runtime.requireModuleOrMock = (from, specifier) => {
    const exports = requireModuleOrMock?.call(runtime, from, specifier);
    noteImport([from as string], specifier as string, exports);
    return exports;
  };
  const esmMockOf = followEsmMocks(runtime);
  return ({ method, from, specifier }: MockCall): unknown => {
    if (method === "unstable_mockModule") return esmMockOf(specifier);
    const earlier = mocksServed;
    const exports = runtime.requireModuleOrMock?.(from, specifier);
    return mocksServed > earlier ? exports : undefined;
  };
}

function followEvents(environment: JestEnvironment, file: string): void {
  const ids = new Map<CircusNode | undefined, string>();
  const nameOf = createNamer(file);
  const idsIn = (node: CircusNode): string[] => node.children?.flatMap(idsIn) ?? [ids.get(node) ?? ""];

  function name(node: CircusNode, titles: string[]): void {
    if (!node.children) ids.set(node, nameOf(titles));
    for (const child of node.children ?? []) name(child, [...titles, child.name]);
    if (titles.length > 0 && !idsIn(node).some(shouldRun)) node.mode = "skip";
  }

  const original = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    const { hook, test } = event;
    const id = ids.get(test) ?? "";
    if (event.name === "run_start") name(state.rootDescribeBlock, []);
    else if (event.name === "test_start" && shouldRun(id)) startTest(id);
    else if (/^test_(done|skip|todo)$/.test(event.name) && shouldRun(id)) endTest(id);
    else if (hook?.type.endsWith("All") && event.name.startsWith("hook_")) {
      const affected = idsIn(hook.parent).filter(shouldRun);
      write({ type: event.name === "hook_start" ? "start" : "end", ids: affected });
      if (event.name === "hook_failure") reportFailure(affected, event.error);
    }
    return original?.(event, state);
  };
}

export async function runJestFile(...args: [unknown, JestConfig, JestEnvironment, JestRuntime, string]) {
  const [, config, environment, runtime, file] = args;
  silenceTypeErrors();
  beginFile(file, environment.global, {
    aliases: config.moduleNameMapper.map(
      ([pattern, to]): Alias => [`^.*?(?:${pattern}).*$`, [to].flat()[0] ?? ""],
    ),
    files: [...config.setupFiles, ...config.setupFilesAfterEnv, file],
    mockOf: plan.bridge ? followModules(runtime) : () => undefined,
  });
  followEvents(environment, file);
  try {
    const result = await findRunner()(...args);
    const nameOf = createNamer(file);
    for (const { ancestorTitles, title, status, failureMessages } of result.testResults) {
      const id = nameOf([...ancestorTitles, title]);
      if (status === "failed") reportFailure([id], failureMessages[0]);
      else write({ type: "result", id, status: status === "passed" ? status : "skipped" });
    }
    return result;
  } finally {
    disconnect();
    dependencies.length = 0; // the next file gets its own
    write({ type: "done", file });
  }
}
