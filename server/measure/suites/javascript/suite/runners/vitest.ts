/** A reporter in vitest's main process, which also adds our setup file, and what that file does in a worker. */
import fs from "node:fs";
import { dirname, resolve } from "node:path";
import type { Realm } from "../../bridge/built-ins.js";
import { type Alias, VITEST_SETUP_FILE } from "../../places.js";
import { withhold } from "../grants.js";
import { createNamer, plan, reportFailure, shouldRun, write } from "../journal.js";
import {
  beginFile,
  disconnect,
  endTest,
  flushLedgers,
  type MockCall,
  mockCalls,
  resetModules,
  startTest,
} from "../session.js";

/** A mock's factory may itself be waiting for the stand-in that waits for it. */
const MAX_MOCK_WAIT_MS = 3000;
const SETTINGS_FILE = "/tmp/holdout-vitest.json";

const { readFileSync, writeFileSync } = fs;
const { setTimeout, clearTimeout } = globalThis;

interface Task {
  name: string;
  mode: string;
  filepath?: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[]; error?: unknown };
}
interface Project {
  config: { setupFiles: string[] };
  server?: Vite;
  vite?: Vite;
}
type Vite = { config: { resolve: { alias: { find: string | RegExp; replacement: string }[] } } };
type Vitest = Project & { projects?: Project[]; state: { getFiles(): Task[] } };

/** Visits each test with its id, and the first error of a suite around it. */
function eachTest(file: Task, path: string, visit: (test: Task, id: string, error: unknown) => void): void {
  const nameOf = createNamer(path);
  function walk(suite: Task, titles: string[], outerError: unknown): void {
    const error = outerError ?? suite.result?.errors?.[0];
    for (const task of suite.tasks ?? []) {
      if (task.tasks) walk(task, [...titles, task.name], error);
      else visit(task, nameOf([...titles, task.name]), error);
    }
  }
  walk(file, [], undefined);
}

export class VitestReporter {
  #vitest: Vitest | undefined;
  readonly #reported = new Set<Task>();

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
    const projects = new Set([vitest, ...(vitest.projects ?? [])]);
    const aliases = [...projects].flatMap(
      (project) => (project.vite ?? project.server)?.config.resolve.alias ?? [],
    );
    const setupFiles = [...projects].flatMap(({ config }) => config.setupFiles);
    const patternOf = (find: string | RegExp) =>
      typeof find === "string" ? `^${find.replace(/[^\w/@-]/g, "\\$&")}(?=/|$)` : find.source;
    const settings = {
      aliases: aliases.map(({ find, replacement }) => [patternOf(find), replacement]),
      setupFiles,
    };
    writeFileSync(SETTINGS_FILE, JSON.stringify(settings));
    for (const { config } of projects) {
      const ours = resolve(VITEST_SETUP_FILE);
      if (!config.setupFiles.includes(ours)) config.setupFiles = [ours, ...config.setupFiles];
      Object.assign(config, { bail: 0, cache: false, fileParallelism: false, maxWorkers: 1, minWorkers: 1 });
      for (const section of ["coverage", "typecheck"])
        Object.assign(Reflect.get(config, section) ?? {}, { enabled: false });
    }
  }

  onTaskUpdate(): void {
    for (const file of this.#vitest?.state.getFiles() ?? []) {
      const { filepath = "", result } = file;
      if (this.#reported.has(file) || !/^(pass|fail|skip|todo)$/.test(result?.state ?? "")) continue;
      this.#reported.add(file);
      eachTest(file, filepath, (test, id, error) => {
        const state = test.result?.state;
        if (state === "fail" || (error && test.mode === "run"))
          reportFailure([id], test.result?.errors?.[0] ?? error);
        else write({ type: "result", id, status: state === "pass" ? "passed" : "skipped" });
      });
      write({ type: "done", file: filepath });
    }
  }

  onFinished = (): void => this.onTaskUpdate();
  onTestRunEnd = this.onFinished;
}

type HookArgument = { task?: Task; meta?: Task; tasks?: Task[] };
type VitestApi = Record<`${"before" | "after"}${"All" | "Each"}`, (hook: () => void) => void> & {
  vi: { resetModules: () => unknown };
};

let importMocks: (stub: string) => Promise<void> = async () => {};
/** The code loads its imports without waiting, so a stand-in first waits for the test's mocks. */
export const awaitMocks = (stub: string): Promise<void> => importMocks(stub);

function followMocks(realm: Realm, importModule: (specifier: string) => Promise<object>) {
  const imported = new Map<MockCall, unknown>();
  let isImporting = false;
  importMocks = async (stub) => {
    const calls = mockCalls(realm);
    if (isImporting || calls.length === 0) return;
    isImporting = true;
    const isMocked = calls.some(({ resolved }) => resolved === stub);
    for (const call of calls) {
      const { specifier, from, method, resolved } = call;
      const isOwn = typeof resolved === "string" && !/^node:|\/node_modules\//.test(resolved);
      // A dependency that is not mocked at this moment must not be lent.
      if ((isMocked && isOwn) || (method !== "mock" && !/^(\.|node:)/.test(specifier))) continue;
      let timer: NodeJS.Timeout | undefined;
      const exports = await Promise.race([
        importModule(specifier.startsWith(".") ? resolve(dirname(from), specifier) : specifier).catch(
          () => undefined,
        ),
        new Promise<undefined>((done) => (timer = setTimeout(done, MAX_MOCK_WAIT_MS, undefined))),
      ]);
      clearTimeout(timer);
      imported.set(call, exports && { __esModule: true, ...exports });
    }
    isImporting = false;
  };
  return (call: MockCall): unknown => imported.get(call);
}

export function followVitestFile(
  api: VitestApi,
  realm: Realm,
  importModule: (specifier: string) => Promise<object>,
) {
  const { filepath }: { filepath: string } = Reflect.get(realm, "__vitest_worker__");
  const settings: { aliases: Alias[]; setupFiles: string[] } = JSON.parse(
    readFileSync(SETTINGS_FILE, "utf8"),
  );
  disconnect();
  beginFile(filepath, realm, {
    aliases: settings.aliases,
    files: [...new Set([...settings.setupFiles, filepath])],
    mockOf: followMocks(realm, importModule),
  });
  const reset = api.vi.resetModules;
  if (plan.bridge) {
    api.vi.resetModules = () => {
      resetModules();
      return reset();
    };
  }

  const ids = new Map<Task | undefined, string>();
  // Vitest reads a hook's parameters from its source, to find fixtures. A bound function shows none.
  const hook = (body: (...args: HookArgument[]) => void) => body.bind(undefined);
  const idOf = (context?: HookArgument): string => ids.get(context?.task ?? context?.meta) ?? "";
  api.beforeAll(
    hook((...args) => {
      // Which argument is the file depends on the version.
      const file = args.find((each) => Array.isArray(each?.tasks)) as Task;
      eachTest(file, filepath, (test, id) => {
        ids.set(test, id);
        if (!shouldRun(id)) test.mode = "skip";
      });
    }),
  );
  api.beforeEach(
    hook((context = {}) => {
      withhold(context);
      startTest(idOf(context));
    }),
  );
  api.afterEach(hook((context) => endTest(idOf(context))));
  api.afterAll(hook(flushLedgers));
}
