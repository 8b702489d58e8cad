/** Finds what the owner left out of `benchmark.repository`. */
import { readFile } from "node:fs/promises";
import { extname, posix } from "node:path";
import { foldersOf } from "../../deliverable/tree.js";
import { leadsOut } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import {
  isRunnerFile,
  matcher,
  type RepositorySettings,
  type RepositoryTerms,
} from "../../task/settings/repository.js";
import { findCargo, findCtest, findGo, findMaven } from "./compiled.js";
import type { FindFramework, FoundFramework, PackageView } from "./framework.js";
import { type HiddenFiles, placeHidden } from "./hidden.js";
import { findJavaScript } from "./javascript.js";
import { findPython } from "./python.js";
import { changedByFix, filesAt, type RepositorySource, textAt } from "./source.js";

const FINDERS: FindFramework[] = [findPython, findJavaScript, findGo, findCargo, findMaven, findCtest];

const MANIFESTS = ["pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml"];
const TEST_FOLDER = /^(tests?|testing|specs?|__tests__|testdata)$/i;
export const isDocument = matcher([
  "**/*.{md,rst,adoc}",
  "{doc,docs,examples,benchmark,benchmarks,scripts}/**",
  ".*/**",
  "{.*,*.txt,*.config.*,[A-Z]*}",
]);

export interface Detection {
  terms: RepositoryTerms;
  /** What `setup` would be if the owner had not written one. */
  foundSetup?: string;
  /** With `hidden`: each file's place in the repository. */
  hiddenFiles: HiddenFiles;
}

export async function detect(
  source: RepositorySource,
  written: RepositorySettings,
  dir: string,
): Promise<Detection> {
  const commit = source.fix ?? source.start;
  const committed = await filesAt(source, commit);
  const hiddenFiles = await placeHidden(source, committed, dir, written);
  const paths = [...new Set([...committed, ...hiddenFiles.keys()])];
  const changed = [...(await changedByFix(source)), ...hiddenFiles.keys()];
  const directory = posix
    .join(written.directory ?? (source.named === "." ? packageOf(changed, paths) : source.named), ".")
    .replace(/\/$/, "");

  const inPackage = (all: string[]): string[] =>
    all.map((path) => posix.relative(directory, path)).filter((path) => !leadsOut(path));
  const view: PackageView = {
    directory,
    paths: inPackage(paths),
    read(path) {
      const hidden = hiddenFiles.get(posix.join(directory, path));
      return hidden ? readFile(hidden, "utf8") : textAt(source, commit, posix.join(directory, path));
    },
  };
  const found = await findFramework(view, inPackage(changed), written);
  const fromTop = (globs: string[]): string[] => globs.map((glob) => posix.join(directory, glob));

  const test_files = written.test_files ?? fromTop(found.test_files);
  const testFolders = paths
    .filter(matcher(test_files))
    .flatMap((path) => foldersOf(path).find((folder) => TEST_FOLDER.test(posix.basename(folder))) ?? []);
  const commandFiles = (written.command ?? [])
    .flatMap((word) => word.split(/[\s;&|]+/))
    .map((word) => posix.join(directory, word))
    .filter((path) => paths.includes(path));
  const guarded = written.protected ?? [
    ...[...new Set(testFolders)].map((folder) => `${folder}/**`),
    ...fromTop(found.protected ?? []),
    ...commandFiles,
  ];
  const isTest = matcher([...guarded, ...test_files]);
  const isSource = (path: string): boolean => !isTest(path) && !isRunnerFile(path) && !hiddenFiles.has(path);
  const sources = inPackage(paths.filter(isSource)).filter(
    (path) => !isDocument(path) && found.endings.includes(extname(path).slice(1)),
  );
  const fixed = changed.filter(isSource).filter((path) => !isDocument(posix.relative(directory, path)));
  const editable = [
    ...fromTop([...sources.map(neighbourhoodOf), ...(found.built ?? [])]),
    ...fixed.map((path) => posix.join(directory, neighbourhoodOf(posix.relative(directory, path)))),
  ];

  const terms: RepositoryTerms = {
    ...written,
    start: source.start,
    fix: source.fix,
    directory,
    framework: written.framework ?? found.framework,
    command: written.command ?? found.command,
    setup: written.setup ?? found.setup,
    build: written.build ?? found.build ?? "",
    test_files,
    editable: written.editable ?? (editable.length > 0 ? [...new Set(editable)].sort() : fromTop(["**"])),
    protected: guarded,
  };
  return { terms, foundSetup: found.setup, hiddenFiles };
}

/** A top folder, or every top file of one kind: wide enough to say nothing of where the fix lies. */
function neighbourhoodOf(path: string): string {
  const [, folder] = /^((?:\.\.\/)*(?!\.\.\/)[^/]+)\//.exec(path) ?? [];
  return folder
    ? `${folder}/**`
    : posix.join(posix.dirname(path), extname(path) ? `*${extname(path)}` : posix.basename(path));
}

/** In a monorepo, the one package that holds the changed tests. */
function packageOf(changed: string[], paths: string[]): string {
  const known = new Set(paths);
  const isPackage = (folder: string): boolean =>
    !folder.split("/").some((name) => TEST_FOLDER.test(name)) &&
    MANIFESTS.some((name) => known.has(`${folder}/${name}`));
  const packages = new Set(
    changed
      .filter((path) => /test|spec/i.test(path))
      .map((path) => foldersOf(path).findLast(isPackage) ?? "."),
  );
  return packages.size === 1 ? ([...packages][0] as string) : ".";
}

/** Of several, the one whose test files were changed. */
async function findFramework(
  view: PackageView,
  changed: string[],
  written: RepositorySettings,
): Promise<FoundFramework> {
  const all = (await Promise.all(FINDERS.map((find) => find(view)))).filter((found) => found !== undefined);
  const { framework, command, test_files } = written;
  const best =
    all.find((found) => found.framework === framework) ??
    all.find((found) => changed.some(matcher(found.test_files))) ??
    all[0];
  if (framework === "junit" && !command) throw noFramework(view);
  if (best && (command || (framework ?? best.framework) === best.framework)) return best;
  if (best && framework) return { ...best, command: USUAL_COMMANDS[framework] ?? [framework] };
  if (framework && command)
    return { framework, command, test_files: test_files ?? ["{test,tests}/**"], setup: "", endings: [] };
  throw noFramework(view);
}

const noFramework = (view: PackageView): Refusal =>
  new Refusal(
    "bad_input",
    `No test framework was found in ${view.directory === "." ? "the repository" : view.directory}.`,
    "Name it with --framework and --test-command. `--framework junit` takes any command that writes JUnit XML to $HOLDOUT_RESULTS.",
  );

const USUAL_COMMANDS: Record<string, string[]> = {
  pytest: ["python3", "-m", "pytest"],
  unittest: ["python3", "-m", "unittest"],
  vitest: ["vitest", "run"],
  node: ["node", "--test"],
};
