/**
 * Runs a repository's test files on one deliverable's tree. Every process gets fresh copies:
 *
 *              the suite's tree               the code's tree
 *   isolated   the start + the hidden files   the deliverable's
 *   public     the deliverable's              the same one
 *   shared     the deliverable's + hidden     the same one
 */
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { openInside } from "../../deliverable/files.js";
import { copyTree, listTree, makeWay } from "../../deliverable/tree.js";
import type { Sandbox, Scratch } from "../../sandbox/types.js";
import { editableBy, type RepositoryTerms } from "../../task/settings/repository.js";
import type { Limits } from "../../task/sheet.js";
import type { Cores } from "../cores.js";
import { runSuite } from "../suites/run.js";
import type { SuiteReport, SuiteResult } from "../suites/types.js";
import { withDecoy } from "./decoys.js";
import type { UnpackedRepository } from "./frozen.js";
import { fileOf, type RunMode } from "./tests.js";

export interface SuiteSetting extends UnpackedRepository {
  sandbox: Sandbox;
  cores: Cores;
  /** Whose turn at the cores it uses. */
  worker?: string;
  terms: RepositoryTerms;
  limits: Limits;
}

export interface TreeRun {
  /** The deliverable's tree. It is never written to. */
  tree: string;
  mode: RunMode;
  /** Only these files. By default, all. */
  files?: ReadonlySet<string>;
  /** For an isolated run. */
  only?: ReadonlySet<string>;
  recordings?: ReadonlyMap<string, string>;
  /** A test file that only the suite's tree gets. It is run in place of the others. */
  added?: { file: string; source: string };
  /** For a run beside the code. */
  decoys?: boolean;
  signal?: AbortSignal;
}

export interface TreeReport extends SuiteReport {
  /** The files, or under CTest the tests, whose decoy was reported and did not pass. */
  guarded: Set<string>;
  /** Whether a decoy passed. */
  forged: boolean;
}

/** Like `Promise.all`, but after a failure too it waits for the rest, which are still reading the tree. */
export async function allEnded<Value>(work: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

export const isGuarded = ({ guarded }: TreeReport, id: string): boolean =>
  guarded.has(fileOf(id)) || guarded.has(id);

export async function runOnTree(setting: SuiteSetting, run: TreeRun): Promise<TreeReport> {
  const { plan, start, cores } = setting;
  const exists = (file: string): boolean =>
    run.mode === "public" ? start.paths.has(file) : !plan.removed.includes(file);
  const groups = run.added
    ? [[run.added.file]]
    : plan.groups
        .map((files) => files.filter((file) => exists(file) && (run.files?.has(file) ?? true)))
        .filter((files) => files.length > 0);
  const reports = await allEnded(
    groups.map((files) =>
      cores.inSlot(() => runGroup(setting, run, files), { worker: setting.worker, signal: run.signal }),
    ),
  );
  return {
    results: reports.flatMap(({ results }) => results),
    log: reports
      .map(({ log }) => log.trim())
      .join("\n")
      .trim(),
    guarded: new Set(reports.flatMap(({ guarded }) => [...guarded])),
    forged: reports.some(({ forged }) => forged),
  };
}

async function runGroup(setting: SuiteSetting, run: TreeRun, files: string[]): Promise<TreeReport> {
  const { sandbox, terms, limits, plan, start, mounts } = setting;
  const { mode, only, recordings, signal } = run;
  const copies: Scratch[] = [];
  async function copyOf(dir: string): Promise<Scratch> {
    const copy = await copyTree(sandbox, dir);
    copies.push(copy);
    return copy;
  }

  try {
    const originals = mode === "isolated" ? [start.dir, run.tree] : [run.tree];
    const [suite, code] = (await allEnded(originals.map(copyOf))) as [Scratch, Scratch?];
    if (mode !== "public") await addHidden(setting, suite.path);
    if (run.added) await writeFile(await makeWay(suite.path, run.added.file), run.added.source);
    // To CTest a whole program is one test, which a decoy in its source would fail.
    const decoys =
      run.decoys && terms.framework !== "ctest"
        ? await addDecoys(suite.path, files)
        : new Map<string, string>();
    await suite.share();

    const editable = async (): Promise<string[]> =>
      [...new Set([...start.paths, ...(await listTree(run.tree))])].filter(editableBy(terms));
    const isolated = code && { codeTree: code.path, editable: await editable(), recordings };
    const { framework, command, directory } = terms;
    const how = { sandbox, limits, framework, command, directory, mounts, env: plan.env, signal };
    return withoutDecoys(await runSuite({ ...how, files, only, tree: suite.path, isolated }), decoys);
  } finally {
    await Promise.all(copies.map((copy) => copy.remove()));
  }
}

async function addHidden({ plan, hidden }: UnpackedRepository, tree: string): Promise<void> {
  for (const path of plan.removed) await makeWay(tree, path);
  for (const path of hidden.paths)
    await cp(join(hidden.dir, path), await makeWay(tree, path), { verbatimSymlinks: true });
}

/** Gives each file's decoy's name. */
async function addDecoys(tree: string, files: readonly string[]): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const file of files) {
    const opened = await openInside(tree, file).catch(() => undefined);
    const decoy = opened && withDecoy(file, (await buffer(opened.createReadStream())).toString("latin1"));
    if (!decoy) continue;
    await writeFile(await makeWay(tree, file), decoy.source, "latin1");
    names.set(file, decoy.name);
  }
  return names;
}

export function withoutDecoys(
  { results, log, guardedTests = [] }: SuiteReport,
  names: ReadonlyMap<string, string>,
): TreeReport {
  function isDecoy({ id }: SuiteResult): boolean {
    const name = names.get(fileOf(id));
    return name !== undefined && id.includes(name);
  }
  // A file that imports another, such as a helper, reports that file's decoy as well.
  const isImported = ({ id, status }: SuiteResult): boolean =>
    status !== "passed" && [...names.values()].some((name) => id.includes(name));
  const decoys = results.filter(isDecoy);
  return {
    results: results.filter((result) => !isDecoy(result) && !isImported(result)),
    log,
    guarded: new Set([
      ...guardedTests,
      ...decoys.filter(({ status }) => status === "failed").map(({ id }) => fileOf(id)),
    ]),
    forged: decoys.some(({ status }) => status === "passed"),
  };
}
