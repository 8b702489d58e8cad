/**
 * Makes a task of a repository. It freezes the start, the dependencies, the fix's changes to editable
 * files as the reference, and all its other changes as hidden files. Then it sorts the tests.
 */
import { existsSync, readFileSync } from "node:fs";
import { copyFile, cp, mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { encodeTest } from "../../../benchmark-store/lines.js";
import type { Test } from "../../../benchmark-store/test.js";
import { packFolder } from "../../deliverable/pack.js";
import { isPrivateName } from "../../deliverable/select.js";
import { fileTool, listTree, makeWay } from "../../deliverable/tree.js";
import { createCores } from "../../measure/cores.js";
import { requireInstalled } from "../../measure/fault.js";
import { install } from "../../measure/install.js";
import type { FrozenPlan } from "../../measure/repository/frozen.js";
import { openRepository, THE_START } from "../../measure/repository/repository.js";
import type { SuiteSetting } from "../../measure/repository/run.js";
import { projectSandbox } from "../../relay/project-sandbox.js";
import { splitZ } from "../../support/git.js";
import { remove } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import type { Layout } from "../../task/layout.js";
import {
  canIsolate,
  editableBy,
  isOneOf,
  matcher,
  PYTHON_FRAMEWORKS,
} from "../../task/settings/repository.js";
import { completeLimits, type SheetFile } from "../../task/sheet.js";
import { freezeDependencies, pathFor } from "./dependencies.js";
import type { Detection } from "./detect.js";
import type { InstallDependencies } from "./installs.js";
import { keepListed } from "./listed.js";
import { pythonEnv, writeVersionFile } from "./python.js";
import { hasMustFix, type RepositorySummary, requireSoundTests, summarize } from "./report.js";
import { type BuiltTrees, type SortedTests, sortTests } from "./sort.js";
import { changedByFix, checkOut, filesAt, type RepositorySource, writeFixPatch } from "./source.js";
import { readPrivateFiles, recordPrivate } from "./test-files.js";

export interface RepositoryDraft extends Detection {
  source: RepositorySource;
  layout: Layout;
  sheet: SheetFile;
  env: NodeJS.ProcessEnv;
  onProgress: (message: string) => void;
  onWarning: (message: string) => void;
  /** For tasks that are set up together. */
  install?: InstallDependencies;
}

export interface FrozenRepository {
  tests: Test[];
  summary: RepositorySummary;
  /** How many private test files were frozen, if any. */
  privateTests?: number;
}

const hiddenPathsOf = ({ layout, source, terms, sheet }: RepositoryDraft): string[] => [
  layout.dir,
  source.git.dir,
  ...[terms.hidden, sheet.benchmark.private].flatMap((path) =>
    typeof path === "string" ? resolve(layout.dir, path) : [],
  ),
];

export async function freezeRepository(draft: RepositoryDraft): Promise<FrozenRepository> {
  const { layout, source, terms, onWarning, install: installDependencies = freezeDependencies } = draft;
  const files = layout.repository;
  const privateFiles = await readPrivateFiles(draft);
  const startDir = join(layout.stateDir, "start");
  await mkdir(files.hiddenDir, { recursive: true });
  await checkOut(source, source.start, startDir);
  const removed = await (terms.fix ? freezeFix(draft) : freezeHiddenTests(draft, startDir));

  const setup = { ...draft, dir: layout.dir, hiddenPaths: hiddenPathsOf(draft), startDir };
  const { modules, failure } = await installDependencies({
    ...setup,
    hiddenDir: files.hiddenDir,
    archive: files.dependencies,
  });
  if (failure && terms.setup !== draft.foundSetup) {
    const hint = `Correct benchmark.repository.setup in ${layout.sheetFile}, then run \`holdout init\` there.`;
    throw new Refusal("invalid", `The repository's setup failed. ${failure}`, hint);
  }
  const isPython = isOneOf(PYTHON_FRAMEWORKS, terms.framework);
  if (isPython) await writeVersionFile(startDir, terms.directory);

  const paths = [...new Set([...(await listTree(startDir)), ...(await listTree(files.hiddenDir))])];
  const env = { PATH: pathFor(modules), ...(isPython && pythonEnv(terms.directory, paths)) };
  const plan: FrozenPlan = {
    groups: groupsOf(draft, paths.filter(matcher(terms.test_files)), startDir),
    removed,
    modules,
    env,
  };
  await writeFile(files.plan, JSON.stringify(plan, null, 2));

  let sorted = await freezeStartAndSort(draft, startDir);
  const ignored = hasMustFix(sorted) ? [] : await addIgnoredSources(draft, startDir);
  if (ignored.length > 0) sorted = await freezeStartAndSort(draft, startDir);
  if (terms.listed && hasMustFix(sorted))
    sorted = keepListed(sorted, resolve(layout.dir, terms.listed), onWarning);
  requireSoundTests(sorted, draft, failure);
  if (failure)
    onWarning(
      `The dependencies could not be installed, so the tests run with this machine's own packages. ${failure.slice(-600)}`,
    );
  if (ignored.length > 0)
    onWarning(
      `The tests need ${ignored.join(", ")}, which git ignores. Workers get your copy with the start.`,
    );

  if (privateFiles) {
    draft.onProgress("Trying the private tests on the fix");
    const tests = await withTrees(draft, (setting, trees) => recordPrivate(setting, trees, privateFiles));
    await writeDurably(layout.privateFile, tests.map(encodeTest).join(""));
  }

  await mkdir(files.publicDir);
  for (const path of (await listTree(files.hiddenDir)).filter((path) => existsSync(join(startDir, path))))
    await cp(join(startDir, path), await makeWay(files.publicDir, path), { verbatimSymlinks: true });
  await packFolder(startDir, files.served, { include: ["**"] });
  await remove(startDir);
  await writeDurably(layout.examplesFile, sorted.examples.map(encodeTest).join(""));
  await fileTool("sync", "--file-system", files.dir);
  return { tests: sorted.tests, summary: summarize(sorted, draft), privateTests: privateFiles?.length };
}

/** Gives the files that the fix deletes, other than editable ones. */
async function freezeFix({ source, terms, layout }: RepositoryDraft): Promise<string[]> {
  const { fix, hiddenDir } = layout.repository;
  const isEditable = editableBy(terms);
  const changed = await changedByFix(source);
  if (!changed.some(isEditable)) {
    throw new Refusal(
      "invalid",
      `The fix changes no editable file. It changes: ${changed.slice(0, 10).join(", ") || "nothing"}.`,
      "Choose a commit that changes both code and tests, or say what may be changed with --editable.",
    );
  }
  await writeFixPatch(source, changed.filter(isEditable), fix);
  const present = new Set(await filesAt(source, terms.fix as string));
  const others = changed.filter((path) => !isEditable(path));
  await checkOut(
    source,
    terms.fix as string,
    hiddenDir,
    others.filter((path) => present.has(path)),
  );
  return others.filter((path) => !present.has(path));
}

/** A hidden test that has been committed already is taken out of the start. */
async function freezeHiddenTests(
  { hiddenFiles, layout }: RepositoryDraft,
  startDir: string,
): Promise<string[]> {
  for (const [path, original] of hiddenFiles) {
    await copyFile(original, await makeWay(layout.repository.hiddenDir, path));
    const twin = join(startDir, path);
    const bytes = readFileSync(original);
    if (bytes.length > 0 && existsSync(twin) && bytes.equals(readFileSync(twin))) await remove(twin);
  }
  return [];
}

/** One group for each core, of about the same size. A compiled suite runs whole. */
function groupsOf(
  { sheet, terms, layout }: RepositoryDraft,
  testFiles: string[],
  startDir: string,
): string[][] {
  const count = canIsolate(terms.framework)
    ? Math.min(completeLimits(sheet.limits).parallel, testFiles.length)
    : 1;
  const groups = Array.from({ length: count }, () => ({ files: [] as string[], bytes: 0 }));
  const sized = testFiles.map((file) => {
    const found = [layout.repository.hiddenDir, startDir].map((dir) => join(dir, file)).find(existsSync);
    return { file, bytes: found ? readFileSync(found).length : 0 };
  });
  for (const { file, bytes } of sized.sort((a, b) => b.bytes - a.bytes)) {
    const smallest = groups.reduce((least, group) => (group.bytes < least.bytes ? group : least));
    smallest.files.push(file);
    smallest.bytes += bytes + 1;
  }
  return groups.map(({ files }) => files.sort());
}

async function freezeStartAndSort(draft: RepositoryDraft, startDir: string): Promise<SortedTests> {
  await fileTool("tar", "--create", "--file", draft.layout.repository.start, "--directory", startDir, ".");
  return withTrees(draft, (setting, trees) => sortTests(setting, trees, draft.onProgress));
}

/** Builds the frozen start and fix for `use`. */
async function withTrees<Result>(
  draft: RepositoryDraft,
  use: (setting: SuiteSetting, trees: BuiltTrees) => Promise<Result>,
): Promise<Result> {
  const { layout, sheet, terms, env } = draft;
  const files = layout.repository;
  const limits = completeLimits(sheet.limits);
  const sandbox = projectSandbox({ dir: layout.dir, sheet, hiddenPaths: hiddenPathsOf(draft) }, env);
  const repository = openRepository({
    sandbox,
    cores: createCores(() => limits.parallel),
    terms,
    files,
    limits,
  });
  async function treeOf(name: string, patch: string): Promise<string> {
    const installed = await install(
      { zip: patch, sha256: "" },
      { sandbox, limits, unpack: repository.unpack },
    );

    const hint = `Correct benchmark.repository.build in ${layout.sheetFile}, then run \`holdout init\` there.`;
    return requireInstalled(installed, `The ${name} cannot be built.`, hint).dir;
  }
  try {
    const trees = {
      start: await treeOf("start", THE_START.zip),
      fix: terms.fix ? await treeOf("fix", files.fix) : undefined,
    };
    return await use(await repository.setting(), trees);
  } finally {
    await sandbox.close();
  }
}

/**
 * Source files in the owner's checkout that git ignores, such as a generated parser. They may be private,
 * so they are tried only when the tests cannot do without, and never if they hold a line of the fix.
 */
async function addIgnoredSources(
  { source, terms, layout }: RepositoryDraft,
  startDir: string,
): Promise<string[]> {
  const ignored = splitZ(
    await source.git.run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]),
  );
  const patch = terms.fix ? readFileSync(layout.repository.fix, "utf8") : "";
  const fixLines = [...patch.matchAll(/^\+\s*([^+\s].{11,})$/gm)].map(([, line = ""]) => line.trim());
  const isEditable = editableBy(terms);
  const taken = ignored
    .filter(
      (path) =>
        isEditable(path) &&
        /\.(py|[cm]?[jt]s|json|go|rs|h)$/.test(path) &&
        !path.split("/").some(isPrivateName),
    )
    .filter((path) => !existsSync(join(startDir, path)))
    .filter((path) => {
      const text = readFileSync(join(source.git.dir, path), "utf8");
      return !fixLines.some((line) => text.includes(line));
    });
  for (const path of taken)
    await cp(join(source.git.dir, path), await makeWay(startDir, path), { dereference: true });
  return taken;
}
