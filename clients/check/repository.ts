/** A repository task's start and dependencies on the worker's machine. They are made once, and kept in the user's cache. */
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileTool } from "../../server/deliverable/tree.js";
import { unpackCheckout } from "../../server/deliverable/zip.js";
import type { PublicSuite } from "../../server/measure/repository/public.js";
import { freezeDependencies } from "../../server/setup/repository/dependencies.js";
import { digestOf } from "../../server/support/digest.js";
import { remove } from "../../server/support/paths.js";
import { layoutOf, type RepositoryFiles } from "../../server/task/layout.js";
import type { Sheet } from "../../server/task/sheet.js";
import { cacheDir } from "../cache.js";
import { fetchAsset, type StartAsset } from "../worker/assets.js";

export interface Preparing {
  env: NodeJS.ProcessEnv;
  start: StartAsset;
  onProgress?: (message: string) => void;
}

/** After a failed `setup` nothing is cached, so the next check tries it again. `scratchDir` then holds the files. */
export async function prepareSuite(
  suite: PublicSuite,
  sheet: Sheet,
  scratchDir: string,
  preparing: Preparing,
): Promise<RepositoryFiles> {
  const { env, start } = preparing;
  const key = digestOf([start.asset.sha256, suite, process.version]);
  const cached = join(cacheDir(env, "repositories"), key);
  if (existsSync(cached)) return filesIn(cached);

  await mkdir(dirname(cached), { recursive: true });
  const made = await mkdtemp(`${cached}-`);
  try {
    if (await makeSuite(suite, sheet, filesIn(made), preparing)) {
      // Another check may have got there first.
      await rename(made, cached).catch((error: unknown) => existsSync(cached) || Promise.reject(error));
      return filesIn(cached);
    }
    await fileTool("cp", "-a", `${made}/.`, scratchDir);
    return filesIn(scratchDir);
  } finally {
    await remove(made);
  }
}

const filesIn = (dir: string): RepositoryFiles => layoutOf(dir, dir).repository;

/** Says whether `setup` worked. */
async function makeSuite(
  { terms, plan }: PublicSuite,
  sheet: Sheet,
  files: RepositoryFiles,
  { env, start, onProgress }: Preparing,
): Promise<boolean> {
  const startDir = join(files.dir, "start");
  await mkdir(files.dir, { recursive: true });
  await fetchAsset({ assetsDir: files.dir, workDir: files.dir }, start.asset, start.download);
  await unpackCheckout(files.served, startDir, sheet.limits);

  if (terms.setup) onProgress?.(`Installing the dependencies, once: ${terms.setup}`);
  const where = {
    dir: ".",
    hiddenPaths: [],
    startDir,
    hiddenDir: files.hiddenDir,
    archive: files.dependencies,
  };
  const { modules, failure } = await freezeDependencies({ ...where, sheet, terms, env });
  if (failure)
    onProgress?.(`The setup failed, so the tests run with this machine's own packages. ${failure}`);

  await fileTool("tar", "--create", "--file", files.start, "--directory", startDir, ".");
  await writeFile(files.plan, JSON.stringify({ ...plan, modules }));
  await Promise.all([startDir, files.served].map(remove));
  return !failure;
}
