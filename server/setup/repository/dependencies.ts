/** Runs a repository's `setup` once, in a sandbox that can reach this machine's package registries, and freezes what it made. */
import { cp, mkdir, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { isToolFolder } from "../../deliverable/changes.js";
import { fileTool, listTree, makeWay } from "../../deliverable/tree.js";
import { runInstall, whyInstallFailed } from "../../measure/install.js";
import { DEPS_DIR } from "../../measure/repository/frozen.js";
import { CACHE_DIR, toolchainEnv } from "../../measure/suites/compiled/toolchain.js";
import { REPO_DIR } from "../../measure/suites/types.js";
import { projectSandbox } from "../../relay/project-sandbox.js";
import { findRegistries } from "../../relay/registries.js";
import type { Sandbox } from "../../sandbox/types.js";
import { isRefusal } from "../../support/refusal.js";
import { canIsolate, isRunnerFile, type RepositoryTerms } from "../../task/settings/repository.js";
import { completeLimits, type SheetFile } from "../../task/sheet.js";
import { PACKAGE_HOSTS } from "./compiled.js";
import { NO_VERSION } from "./python.js";

/** Installing needs more than most tests do. */
const SETUP_LIMITS = { memory_mb: 4096, processes: 1024 };

export interface SetupRequest {
  sheet: SheetFile;
  terms: RepositoryTerms;
  dir: string;
  hiddenPaths: string[];
  env: NodeJS.ProcessEnv;
  /** The start. Files that `setup` generates are added to it. */
  startDir: string;
  /** The fix's manifests are used from here, since its tests may need more. Its tests are not. */
  hiddenDir: string;
  archive: string;
  onProgress?: (message: string) => void;
}

export interface SetupResult {
  /** The `node_modules` folders that it made. */
  modules: string[];
  /** The files that it added to the start. */
  generated: string[];
  /** Why it failed, with what it printed. */
  failure?: string;
}

export async function freezeDependencies(request: SetupRequest): Promise<SetupResult> {
  const { sheet, terms, dir, hiddenPaths, env, startDir, hiddenDir, archive } = request;
  if (terms.setup) request.onProgress?.(`Installing the dependencies: ${terms.setup}`);
  const registries = terms.setup ? await findRegistries(env) : { hosts: [], env: {} };
  const runtime = {
    ...sheet.runtime,
    install_hosts: [
      ...sheet.runtime.install_hosts,
      ...registries.hosts,
      ...(PACKAGE_HOSTS[terms.framework] ?? []),
    ],
    env: { ...registries.env, ...sheet.runtime.env },
  };
  const sandbox = projectSandbox({ dir, sheet: { runtime, services: {} }, hiddenPaths }, env);
  try {
    const work = await sandbox.scratch();
    const repo = join(work.path, "repo");
    await mkdir(join(work.path, CACHE_DIR), { recursive: true });
    await fileTool("cp", "-a", startDir, repo);
    for (const path of (await listTree(hiddenDir)).filter(isRunnerFile))
      await cp(join(hiddenDir, path), await makeWay(repo, path));
    const before = new Set(await listTree(repo));
    await work.share();

    const failure = terms.setup ? await runSetup(sandbox, work.path, request) : undefined;
    const isOpaque = (name: string): boolean => name === "node_modules" || isToolFolder(name);
    const made = (await listTree(repo, isOpaque)).filter((path) => !before.has(path));
    const generated = made.filter((path) => !/(\/|lock\.(json|yaml)|\.lock|\.log)$/.test(path));
    for (const path of generated)
      await cp(join(repo, path), await makeWay(startDir, path), { verbatimSymlinks: true });

    const modules = made.filter((path) => path.endsWith("node_modules/")).map((path) => path.slice(0, -1));
    const list = join(work.path, "list");
    await writeFile(list, ["deps", ...modules.map((path) => `repo/${path}`)].join("\0"));
    await fileTool(
      "tar",
      "--create",
      "--file",
      archive,
      "--directory",
      work.path,
      "--null",
      "--files-from",
      list,
    );
    return { modules, generated, failure };
  } finally {
    await sandbox.close();
  }
}

async function runSetup(
  sandbox: Sandbox,
  work: string,
  { sheet, terms }: SetupRequest,
): Promise<string | undefined> {
  const limits = { ...completeLimits(sheet.limits), ...SETUP_LIMITS };
  const command = {
    command: terms.setup,
    cwd: REPO_DIR,
    mounts: [
      { source: join(work, "repo"), target: REPO_DIR, writable: true },
      { source: join(work, "deps"), target: DEPS_DIR, writable: true },
    ],
    env: {
      ...(!canIsolate(terms.framework) && toolchainEnv(limits.parallel)),
      CI: "true",
      SETUPTOOLS_SCM_PRETEND_VERSION: NO_VERSION,
      PIP_RETRIES: "1",
      npm_config_audit: "false",
      npm_config_fund: "false",
    },
  };
  try {
    const ending = await runInstall(command, { sandbox, limits });
    return ending.exitCode === 0 ? undefined : `${whyInstallFailed(ending, limits)}\n\n${ending.log.trim()}`;
  } catch (error) {
    if (isRefusal(error, "unreachable")) return error.message;
    throw error;
  }
}

/** The dependencies' programs come first. */
export const pathFor = (modules: readonly string[]): string =>
  [
    ...modules.toSorted((a, b) => b.length - a.length).map((path) => posix.join(REPO_DIR, path, ".bin")),
    `${DEPS_DIR}/bin`,
    "$PATH",
  ].join(":");
