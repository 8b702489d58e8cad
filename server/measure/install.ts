import { lstat, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unpackZip } from "../deliverable/zip.js";
import type { Ending, Sandbox } from "../sandbox/types.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import type { Limits } from "../task/sheet.js";
import { APP_DIR, sandboxLimits } from "./batch/batch.js";
import type { Deliverable, Installed, InstallFailure } from "./types.js";

/** Only the deliverable's folder lasts from its install to its tests, so its packages go there. */
export const PACKAGES_DIR = `${APP_DIR}/.local`;

const NO_RUN = `USAGE.md does not say how to run the deliverable. Start it with these lines:

---
run: <the sh command that starts it, such as python3 main.py>
---`;

export interface Installing {
  sandbox: Sandbox;
  limits: Limits;
  signal?: AbortSignal;
}

/** Unpacks a deliverable into a scratch folder, and runs its `install` there. */
export async function install(
  deliverable: Deliverable,
  installing: Installing,
): Promise<Installed | InstallFailure> {
  const folder = await installing.sandbox.scratch();
  const dispose = (): Promise<void> => folder.remove();
  let log = "";
  try {
    const { adapter } = deliverable;
    const usage = await unpackZip(deliverable.zip, folder.path, installing.limits);
    const run = adapter?.run ?? usage.run;
    if (!run) throw new Refusal("invalid", NO_RUN, "");
    for (const [path, text] of Object.entries(adapter?.files ?? {})) await addFile(folder.path, path, text);
    await folder.share();

    const command = adapter?.install ?? usage.install;
    if (command) {
      const ending = await runInstall(command, folder.path, installing);
      log = ending.log;
      if (ending.exitCode !== 0) throw new Refusal("invalid", whyItFailed(ending, installing.limits), "");
    }
    return { ok: true, deliverable, dir: folder.path, run, log, dispose };
  } catch (error) {
    await dispose();
    if (!isRefusal(error, "invalid")) throw error;
    return { ok: false, reason: `${error.message} ${error.hint}`.trim(), log };
  }
}

async function runInstall(
  command: string,
  dir: string,
  { sandbox, limits, signal }: Installing,
): Promise<Ending> {
  // Package managers fill HOME with more than would fit in memory.
  const home = await sandbox.scratch();
  try {
    await home.share();
    return await sandbox.run({
      command,
      cwd: APP_DIR,
      packagesDir: PACKAGES_DIR,
      mounts: [
        { source: dir, target: APP_DIR, writable: true },
        { source: home.path, target: "/tmp", writable: true },
      ],
      limits: { ...sandboxLimits(limits, limits.install_seconds), diskMb: limits.unpacked_mb },
      access: { as: "install" },
      logStdout: true,
      signal,
    });
  } finally {
    await home.remove();
  }
}

function whyItFailed({ outcome, exitCode }: Ending, limits: Limits): string {
  if (outcome === "time") return `The install took longer than ${limits.install_seconds} seconds.`;
  if (outcome === "memory") return `The install used more than ${limits.memory_mb} MB of memory.`;
  if (outcome === "disk")
    return `The install used more than ${limits.unpacked_mb} MB of disk or more than the server has free, or made a folder that cannot be read.`;
  return `The install failed with exit code ${exitCode}.`;
}

/** A model wrote `path`, and the deliverable made the folder, so nothing but plain folders may lead to it. */
async function addFile(dir: string, path: string, text: string): Promise<void> {
  const names = path.replace(/^\.\//, "").split("/");
  const refusal = new Refusal("invalid", `The adapter cannot have a file at ${JSON.stringify(path)}.`, "");
  if (path.length > 255 || names.some((name) => /^\.{0,2}$|\0/.test(name))) throw refusal;

  const file = join(dir, ...names);
  for (let parent = dirname(file); parent !== dir; parent = dirname(parent)) {
    const stats = await lstat(parent).catch(() => undefined);
    if (stats && !stats.isDirectory()) throw refusal;
  }
  await mkdir(dirname(file), { recursive: true });
  await rm(file, { recursive: true, force: true });
  await writeFile(file, text, { flag: "wx", mode: 0o755 });
}
