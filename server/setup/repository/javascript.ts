/** How a JavaScript or TypeScript repository is installed and tested. */
import { posix } from "node:path";
import { parse, quote } from "shell-quote";
import { foldersOf } from "../../deliverable/tree.js";
import { jsonIn } from "../../support/json.js";
import { type Framework, matcher } from "../../task/settings/repository.js";
import type { FindFramework, PackageView } from "./framework.js";

interface PackageJson {
  main?: string;
  jest?: object;
  scripts?: Record<string, string>;
  dependencies?: object;
  devDependencies?: object;
  workspaces?: unknown;
  packageManager?: string;
}

interface RunnerCommand {
  program: string;
  /** The words that start it, where its name is not enough. */
  start?: string[];
  args: string[];
}

const ENDINGS = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"];
const ANY = `{${ENDINGS.join(",")}}`;
const RUNNERS = ["vitest", "jest", "mocha", "jasmine"] as const;
/** Programs that start a runner so that it can load TypeScript. */
const LOADERS = ["ts-node", "tsx", "babel-node"];
const BUILD_FOLDERS = ["dist", "lib", "build", "out"];

/** An import of a package's own folder, which leads to its `main`. */
const IMPORTS_PACKAGE = /\b(from|import|require)[\s(]*["']\.\.?(\/\.\.)*\/?["']/;

const HELPER_FOLDER = /^_*(fixtures|mocks|test[-_]?(utils|helpers))_*$/i;
const USES_MOCKS = /\b(vi|jest)\.(fn|spyOn|mock\w*)\(/;
const RUNNER_SETTINGS = /^(jest|vitest|vite)\.config\.\w+$/;
/** A setting that names one file, or a list of files, for the runner to load. */
const LOADS_FILES = /\b(?:resolver|setupFiles\w*|global(?:Setup|Teardown))["']?\s*:\s*(\[[^\]]*|[^,\n]*)/g;

/** Options whose value is the next word, and those that have no place in a measurement. */
const TAKES_VALUE =
  /^(-[rcutRgfi]|--(require|config|import|loader|file|ui|timeout|slow|reporter|test-reporter(-destination)?|grep|env(ironment)?|extension|compilers|opts|root|dir|project|ignore|exclude))$/;
const NOT_WANTED =
  /^(-[Rbw]$|--(.*coverage|(test-)?reporter|watch|bail|typecheck|colou?rs?|forbid-only|recursive|parallel))/;

const readPackage = async ({ read }: PackageView, folder = "."): Promise<PackageJson | undefined> =>
  jsonIn((await read(posix.join(folder, "package.json"))).replace(/^\uFEFF/, "")) as PackageJson | undefined;

export const findJavaScript: FindFramework = async (view) => {
  const top = posix.relative(view.directory, ".") || ".";
  const [own, root] = await Promise.all([readPackage(view), readPackage(view, top)]);
  const runner = runnerCommand(own?.scripts ?? {}) ?? (await usualCommand(view, [own, root]));
  if (!runner) return undefined;

  const { program, start = [program], args } = runner;
  const rest = [...args];
  const [options, named] = [[] as string[], [] as string[]];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const whole = TAKES_VALUE.test(word) ? [word, rest.shift() ?? ""] : [word];
    if (!word.startsWith("-")) named.push(word);
    else if (!NOT_WANTED.test(word)) options.push(...whole);
  }
  const test_files = testFilesOf(view, program, named, args.includes("--recursive"));
  if (test_files.length === 0) return undefined;
  return {
    framework: program as Framework,
    command: [...start, ...(program === "vitest" ? ["run"] : []), ...options],
    setup: await setupOf(view, top, own, root),
    test_files,
    protected: [...(await helperFolders(view, test_files)), ...(await loadedByRunner(view, own))],
    endings: [...ENDINGS, "json"],
    ...(await buildOf(view, own, view.paths.filter(matcher(test_files)))),
  };
};

/** The test runner's command, in `test` or a script that it starts. */
function runnerCommand(
  scripts: Record<string, string>,
  name = "test",
  seen = new Set<string>(),
): RunnerCommand | undefined {
  if (seen.has(name) || typeof scripts[name] !== "string") return undefined;
  seen.add(name);
  const commands: string[][] = [[]];
  for (const entry of parse(scripts[name])) {
    if (typeof entry === "string") commands.at(-1)?.push(entry);
    else if ("pattern" in entry) commands.at(-1)?.push(entry.pattern);
    else commands.push([]);
  }
  for (const words of commands) {
    const programs = words.map((word) => posix.basename(word, ".js").replace(/^_/, ""));
    const at = programs.findIndex(
      (word) =>
        (RUNNERS as readonly string[]).includes(word) || (word === "node" && words.includes("--test")),
    );
    if (at >= 0) {
      const loader = programs.slice(0, at).findIndex((word) => LOADERS.includes(word));
      // A loader takes a file. Before a bare name, the word is some option's value.
      const start = loader >= 0 && words[at]?.includes("/") ? words.slice(loader, at + 1) : undefined;
      return { program: programs[at] as string, start, args: words.slice(at + 1) };
    }
    const found = words.map((word) => runnerCommand(scripts, word, seen)).find(Boolean);
    if (found) return found;
  }
  return undefined;
}

async function usualCommand(
  view: PackageView,
  packages: (PackageJson | undefined)[],
): Promise<RunnerCommand | undefined> {
  const runner = RUNNERS.find((name) =>
    packages.some((each) => name in { ...each?.dependencies, ...each?.devDependencies }),
  );
  if (runner) return { program: runner, args: [] };
  const tests = view.paths.filter(matcher(testFilesOf(view, "node", [], true))).slice(0, 20);
  const sources = await Promise.all(tests.map((path) => view.read(path)));
  return sources.some((text) => text.includes("node:test"))
    ? { program: "node", args: ["--test"] }
    : undefined;
}

/** What the command names, or else where its runner usually looks. */
function testFilesOf(
  { paths }: PackageView,
  program: string,
  named: string[],
  isRecursive: boolean,
): string[] {
  const inFolder = (folder: string): string =>
    `${folder}/${isRecursive || program !== "mocha" ? "**/" : ""}*.${ANY}`;
  const fromCommand = named
    .map((word) => posix.join(word, ".").replace(/\/$/, ""))
    .flatMap((path) => [path, inFolder(path)]);
  const byName = [
    program === "jasmine" ? `**/*{spec,Spec}.${ANY}` : `**/*.{test,spec}.${ANY}`,
    ...(program === "jest" ? [inFolder("**/__tests__")] : []),
  ];
  const byPlace = [...["test", "tests", "spec"].map(inFolder), `test.${ANY}`];
  const choices =
    program === "mocha"
      ? [fromCommand, byPlace, byName]
      : program === "node"
        ? [fromCommand, [...byName, inFolder("test")], byPlace]
        : [byName, fromCommand, byPlace];
  return (
    choices
      .map((globs) => globs.filter((glob) => paths.some(matcher([glob]))))
      .find((globs) => globs.length > 0) ?? []
  );
}

/** Folders such as `src/fixtures`, which lie among the source but use the runner's mocks. */
async function helperFolders({ paths, read }: PackageView, testFiles: string[]): Promise<string[]> {
  const isTest = matcher(testFiles);
  const found = new Set<string>();
  for (const path of paths.filter(matcher([`**/*.${ANY}`]))) {
    const folder = foldersOf(path).find((each) => HELPER_FOLDER.test(posix.basename(each)));
    if (folder && !found.has(folder) && !isTest(path) && USES_MOCKS.test(await read(path))) found.add(folder);
  }
  return [...found].map((folder) => `${folder}/**`);
}

/** The files that the settings of jest or vitest name as their resolver or their setup. */
async function loadedByRunner({ paths, read }: PackageView, own?: PackageJson): Promise<string[]> {
  const settings = await Promise.all(paths.filter((path) => RUNNER_SETTINGS.test(path)).map(read));
  return [...[...settings, JSON.stringify(own?.jest ?? {})].join("\n").matchAll(LOADS_FILES)]
    .flatMap(([, value = ""]) => value.split(/["'`]/))
    .map((name) => posix.normalize(name.replace("<rootDir>", ".")))
    .filter((path) => paths.includes(path));
}

/** A lock file that no longer fits should not stop the task from being made. */
async function setupOf(
  view: PackageView,
  top: string,
  own?: PackageJson,
  root?: PackageJson,
): Promise<string> {
  const isWorkspace = Boolean(root?.workspaces || (await view.read(posix.join(top, "pnpm-workspace.yaml"))));
  const [folder, manifest] = isWorkspace || !own ? [top, root] : [".", own];
  if (!isWorkspace && Object.keys({ ...manifest?.dependencies, ...manifest?.devDependencies }).length === 0)
    return "";

  const has = async (name: string): Promise<boolean> => (await view.read(posix.join(folder, name))) !== "";
  const pnpm = /^pnpm@[\d.]+/.exec(manifest?.packageManager ?? "")?.[0] ?? "pnpm@9";
  const tries = [
    (await has("package-lock.json")) && "npm ci",
    ((await has("pnpm-lock.yaml")) || (await has("pnpm-workspace.yaml"))) && `npx -y ${pnpm} install`,
    (await has("yarn.lock")) && "npx -y yarn@1 install",
    "npm install --legacy-peer-deps",
  ].filter(Boolean);
  const line = tries.join(" || ");
  return folder === top ? line : `cd ${quote([view.directory])} && { ${line}; }`;
}

/** Tests that import what is built from the source need each deliverable built. */
async function buildOf(
  view: PackageView,
  own: PackageJson | undefined,
  tests: string[],
): Promise<{ build?: string; built?: string[] }> {
  if (!own?.scripts?.build) return {};
  const sources = (await Promise.all(tests.slice(0, 20).map((path) => view.read(path)))).join("\n");
  const imports = IMPORTS_PACKAGE.test(sources) ? `${sources} ./${own.main}` : sources;
  const built = BUILD_FOLDERS.filter(
    (folder) => imports.includes(`./${folder}`) && !view.paths.some((path) => path.startsWith(`${folder}/`)),
  );
  return built.length > 0 ? { build: "npm run build", built: built.map((folder) => `${folder}/**`) } : {};
}
