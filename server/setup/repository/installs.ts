/**
 * Lets tasks that are set up together share one install of their dependencies.
 *
 * One task's source may be another's secret. So an install is shared only where it holds nothing of the
 * source: its `setup` is the one that `init` found for pip or npm, both tasks have the same manifests,
 * and it generated no file that the start needs.
 */
import { link, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { listTree } from "../../deliverable/tree.js";
import { digestOf, sha256 } from "../../support/digest.js";
import { remove } from "../../support/paths.js";
import { canIsolate, isRunnerFile, matcher } from "../../task/settings/repository.js";
import { freezeDependencies, type SetupRequest, type SetupResult } from "./dependencies.js";

export type InstallDependencies = (request: SetupRequest & { foundSetup?: string }) => Promise<SetupResult>;

/** What an install reads beside the runners' own files. pip copies the README into a package's metadata. */
const isInstallFile = matcher([
  "**/{README*,LICEN[CS]E*,.yarnrc*,*requirements*}",
  "**/{patches,requirements}/**",
]);

/** What an editable install writes again, and a start does without. */
const isMetadata = matcher(["**/*.egg-info/**", "**/_version.py"]);

/** `dir` is emptied first and removed last. It must be on the tasks' own file system. */
export async function withSharedInstalls<Result>(
  dir: string,
  use: (install: InstallDependencies) => Promise<Result>,
): Promise<Result> {
  const done = new Map<string, SetupResult>();

  const install: InstallDependencies = async (request) => {
    const { terms, foundSetup, archive } = request;
    if (!terms.setup || terms.setup !== foundSetup || !canIsolate(terms.framework))
      return freezeDependencies(request);
    const key = await keyOf(request);
    const earlier = done.get(key);
    if (earlier) {
      request.onProgress?.("Using the dependencies that an earlier task installed");
      await link(join(dir, key), archive);
      return earlier;
    }
    const result = await freezeDependencies(request);
    if (result.generated.every(isMetadata)) {
      await mkdir(dir, { recursive: true });
      await link(archive, join(dir, key));
      done.set(key, result);
    }
    return result;
  };

  await remove(dir);
  try {
    return await use(install);
  } finally {
    await remove(dir);
  }
}

async function keyOf({ terms, sheet, startDir, hiddenDir }: SetupRequest): Promise<string> {
  const files: Record<string, string> = {};
  for (const dir of [startDir, hiddenDir]) {
    for (const path of await listTree(dir)) {
      if (!isRunnerFile(path) && (dir === hiddenDir || !isInstallFile(path))) continue;
      files[path] = sha256(await readFile(join(dir, path)).catch(() => ""));
    }
  }
  return digestOf([terms.setup, sheet.runtime, files]);
}
