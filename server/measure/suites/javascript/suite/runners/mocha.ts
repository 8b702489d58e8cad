/** Follows mocha through its runner's events, which are the same in every version. */
import type { EventEmitter } from "node:events";
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { withhold } from "../grants.js";
import { createNamer, plan, reportFailure, shouldRun, write } from "../journal.js";
import { beginFile, endTest, flushLedgers, startTest } from "../session.js";

interface Runnable {
  type: string;
  title: string;
  file?: string;
  parent: MochaSuite;
}
interface MochaSuite extends EventEmitter {
  title: string;
  root: boolean;
  file?: string;
  tests: Runnable[];
  suites: MochaSuite[];
}
interface MochaInstance {
  files: string[];
  suite: MochaSuite;
}
type MochaRunner = EventEmitter & { suite: MochaSuite };

function before<Self>(prototype: Record<string, unknown>, method: string, first: (self: Self) => void): void {
  const original = prototype[method] as () => unknown;
  if (!original) return;
  prototype[method] = function (this: Self, ...args: unknown[]) {
    first(this);
    return Reflect.apply(original, this, args);
  };
}

function followRunner(runner: MochaRunner): void {
  const ids = new Map<Runnable, string>();
  const namers = new Map(plan.files.map((file) => [file, createNamer(file)]));
  const idsIn = (suite: MochaSuite): string[] => [
    ...suite.tests.flatMap((test) => ids.get(test) ?? []),
    ...suite.suites.flatMap(idsIn),
  ];

  /** The owner's settings may name more files, whose hooks count and whose tests do not. */
  function prune(suite: MochaSuite, titles: string[]): void {
    Reflect.set(suite, "_bail", false);
    suite.tests = suite.tests.filter((test) => {
      const id = namers.get(resolve(test.file ?? suite.file ?? ""))?.([...titles, test.title]);
      return id && shouldRun(id) && ids.set(test, id);
    });
    for (const inner of suite.suites) prune(inner, [...titles, inner.title]);
  }
  prune(runner.suite, []);

  let current = "";
  const isForAll = (hook: Runnable): boolean => /^"(before|after) all"/.test(hook.title);
  runner.on("suite", (suite: MochaSuite) => suite.file && beginFile(resolve(suite.file)));
  runner.on("hook", (hook: Runnable) => isForAll(hook) && write({ type: "start", ids: idsIn(hook.parent) }));
  runner.on(
    "hook end",
    (hook: Runnable) => isForAll(hook) && write({ type: "end", ids: idsIn(hook.parent) }),
  );
  // A test that is tried again is a new object.
  runner.on("test", (test: Runnable) => startTest((current = ids.get(test) ?? current)));
  runner.on("test end", (test: Runnable) => endTest(ids.get(test) ?? current));
  runner.on("pass", (test: Runnable) =>
    write({ type: "result", id: ids.get(test) ?? current, status: "passed" }),
  );
  runner.on("pending", (test: Runnable) =>
    write({ type: "result", id: ids.get(test) ?? current, status: "skipped" }),
  );
  runner.on("fail", (failed: Runnable, error: unknown) => {
    const isHook = failed.type === "hook";
    const affected = isHook && isForAll(failed) ? idsIn(failed.parent) : [ids.get(failed) ?? current];
    reportFailure(affected, error);
    if (isHook && isForAll(failed)) write({ type: "end", ids: affected });
    else if (isHook) endTest(current);
  });
  runner.on("end", () => {
    flushLedgers();
    for (const file of plan.files) write({ type: "done", file });
  });
}

export function followMocha(): void {
  const Mocha = createRequire(realpathSync(process.argv[1] ?? ""))("mocha");
  for (const owner of [Mocha.Context, Mocha.Runnable, Mocha.Suite, Mocha.Runner]) withhold(owner.prototype);
  Mocha.prototype.parallelMode = function (this: unknown) {
    return this;
  };
  for (const method of ["loadFiles", "loadFilesAsync"]) {
    before<MochaInstance>(Mocha.prototype, method, (mocha) => {
      mocha.files = mocha.files.filter((file) => !plan.skipFiles.includes(resolve(file)));
      mocha.suite.on("pre-require", (_: unknown, file: string) => beginFile(resolve(file)));
    });
  }
  before(Mocha.Runner.prototype, "run", followRunner);
}
