/**
 * Runs `go test`. Its events name a package and a test, so each test's file is found in the source.
 * A subtest counts with its parent. A panic or a hang ends a package's run, and the tests that it
 * left are run again.
 */
import { posix } from "node:path";
import { foldersOf } from "../../../deliverable/tree.js";
import { isObject, jsonIn } from "../../../support/json.js";
import type { RunSuite, SuiteResult, SuiteRun } from "../types.js";
import { followTests, MAX_RESTARTS, type TestEvent } from "./follow.js";
import { joinLogs, withToolchain } from "./toolchain.js";
import { textIn } from "./tree.js";

interface GoPackage {
  /** As `go test` is given it, and as it reports it. */
  folder: string;
  importPath: string;
  /** From each test's name to its id. */
  ids: Map<string, string>;
}

const STEPS = new Map<unknown, TestEvent["step"]>([
  ["run", "started"],
  ["cont", "started"],
  ["pause", "paused"],
  ["pass", "passed"],
  ["fail", "failed"],
  ["skip", "skipped"],
]);

export const goTestsIn = (source: string): string[] =>
  [...source.matchAll(/^func ((?!TestMain\b)(?:Test|Example|Fuzz)(?!\p{Ll})[\p{L}\p{N}_]*) ?\(/gmu)].map(
    ([, name]) => name as string,
  );

export const runGoSuite: RunSuite = async (run) => {
  const packages = await packagesOf(run);
  const byPath = new Map(packages.map((each) => [each.importPath, each]));
  /** The packages that came to the end of their tests. */
  const finished = new Set<GoPackage | undefined>();
  function read(line: string): TestEvent {
    const event = jsonIn(line);
    if (!isObject(event)) return { output: `${line}\n` };
    const [name = "", subtest] = String(event.Test).split("/");
    const from = byPath.get(String(event.Package));
    if (event.Output === "PASS\n" || event.Output === "FAIL\n") finished.add(from);
    return {
      id: from?.ids.get(name),
      step: subtest === undefined ? STEPS.get(event.Action) : undefined,
      output: typeof event.Output === "string" ? event.Output : undefined,
    };
  }

  return withToolchain(run, async (toolchain) => {
    const results = new Map<string, SuiteResult>();
    const logs: string[] = [];
    /** Gives whether any test was reported. */
    async function test(some: GoPackage[], ...options: string[]): Promise<boolean> {
      const folders = some.map(({ folder }) => folder);
      const command = [...run.command, "-json", "-count=1", "-vet=off", ...options, ...folders];
      const followed = await followTests(toolchain, command, run.limits, { separator: "\n", read });
      const added = followed.results.filter(({ id }) => !results.has(id));
      for (const result of added) results.set(result.id, result);
      logs.push(followed.log);
      return added.length > 0;
    }

    if (packages.length === 0) return { results: [], log: "" };
    await test(packages);
    const wasStopped = [...results.values()].some(({ status }) => status === "time" || status === "memory");
    let restarts = 0;
    for (const each of packages) {
      const missing = (): string[] =>
        [...each.ids].filter(([, id]) => !results.has(id)).map(([name]) => name);
      const hasStarted = missing().length < each.ids.size;
      while (
        (wasStopped || hasStarted) &&
        !finished.has(each) &&
        missing().length > 0 &&
        restarts++ < MAX_RESTARTS
      )
        if (!(await test([each], `-run=^(${missing().join("|")})$`))) break;
    }
    return { results: [...results.values()], log: joinLogs(logs) };
  });
};

async function packagesOf({ tree, files, directory }: SuiteRun): Promise<GoPackage[]> {
  const [moduleDir, moduleName] = await moduleOf(tree, directory);
  const packages = new Map<string, GoPackage>();
  for (const file of files) {
    const dir = posix.dirname(file);
    const found = packages.get(dir) ?? {
      folder: `./${posix.relative(directory, dir)}`,
      importPath: posix.join(moduleName, posix.relative(moduleDir, dir)),
      ids: new Map<string, string>(),
    };
    for (const name of goTestsIn(await textIn(tree, file)))
      if (!found.ids.has(name)) found.ids.set(name, `${file}::${name}`);
    if (found.ids.size > 0) packages.set(dir, found);
  }
  return [...packages.values()];
}

/** The folder and the name of the module that holds `directory`. */
async function moduleOf(tree: string, directory: string): Promise<[string, string]> {
  for (const folder of [".", ...foldersOf(`${directory}/go.mod`)].reverse()) {
    const [, name] = /^module\s+"?([^\s"]+)/m.exec(await textIn(tree, posix.join(folder, "go.mod"))) ?? [];
    if (name) return [folder, name];
  }
  return [directory, ""];
}
