import { lstat, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unpackZip } from "../deliverable/zip.js";
import type { Command, Ending, Sandbox, Scratch } from "../sandbox/types.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import type { Limits } from "../task/sheet.js";
import { APP_DIR, writingLimits } from "./batch/batch.js";
import type { Commands, Deliverable, Installed, InstallFailure } from "./types.js";

/** Only the deliverable's folder lasts from its install to its tests, so its packages go there. */
export const PACKAGES_DIR = `${APP_DIR}/.local`;

const NO_RUN = `USAGE.md does not say how to run the deliverable. Start it with these lines:

---
run: <the sh command that starts it, such as python3 main.py>
---`;

type InstallCommand = Pick<Command, "command" | "cwd" | "mounts" | "env" | "packagesDir" | "root">;

/** Makes a folder and a command of a deliverable. A broken rule is a refusal with the code `invalid`. */
export type Unpacker = (
  deliverable: Deliverable,
  signal?: AbortSignal,
) => Promise<Pick<Installed, "run" | "changes"> & { folder: Scratch; install?: InstallCommand }>;

export interface Installing {
  sandbox: Sandbox;
  limits: Limits;
  /** By default, a deliverable is a zip with a USAGE.md. */
  unpack?: Unpacker;
  signal?: AbortSignal;
}

/** Unpacks a deliverable into a scratch folder, and runs its `install` there. */
export async function install(
  deliverable: Deliverable,
  installing: Installing,
): Promise<Installed | InstallFailure> {
  const { unpack = programUnpacker(installing), limits, signal } = installing;
  let dispose = async (): Promise<void> => {};
  let log = "";
  let ran: InstallFailure["ran"];
  try {
    const { folder, run, changes, install: command } = await unpack(deliverable, signal);
    dispose = () => folder.remove();
    if (command) {
      const ending = await runInstall(command, installing);
      log = ending.log;
      ran = { command: [command.command].flat().join(" "), outcome: ending.outcome };
      if (ending.exitCode !== 0) throw new Refusal("invalid", whyInstallFailed(ending, limits), "");
    }
    return { ok: true, deliverable, dir: folder.path, run, changes, log, dispose };
  } catch (error) {
    await dispose();
    if (!isRefusal(error, "invalid")) throw error;
    return { ok: false, reason: `${error.message} ${error.hint}`.trim(), log, ran };
  }
}

export async function unpackProgram(
  { zip, adapter }: Deliverable,
  dir: string,
  limits: Limits,
): Promise<Commands> {
  const usage = await unpackZip(zip, dir, limits);
  const run = adapter?.run ?? usage.run;
  if (!run) throw new Refusal("invalid", NO_RUN, "");
  for (const [path, text] of Object.entries(adapter?.files ?? {})) await addFile(dir, path, text);
  return { run, install: adapter?.install ?? usage.install };
}

const programUnpacker =
  ({ sandbox, limits }: Installing): Unpacker =>
  async (deliverable) => {
    const folder = await sandbox.scratch();
    try {
      const { run, install: command } = await unpackProgram(deliverable, folder.path, limits);
      await folder.share();
      await sandbox.addWorkdir?.(folder.path);
      const mounts = [{ source: folder.path, target: APP_DIR, writable: true }];
      return {
        folder,
        run,
        install: command ? { command, cwd: APP_DIR, packagesDir: PACKAGES_DIR, mounts } : undefined,
      };
    } catch (error) {
      await folder.remove();
      throw error;
    }
  };

export async function runInstall(
  { mounts = [], ...command }: InstallCommand,
  { sandbox, limits, signal }: Installing,
): Promise<Ending> {
  // Package managers fill HOME with more than would fit in memory.
  const home = await sandbox.scratch();
  try {
    await home.share();
    return await sandbox.run({
      ...command,
      mounts: [...mounts, { source: home.path, target: "/tmp", writable: true }],
      limits: writingLimits(limits, limits.install_seconds),
      access: { as: "install" },
      logStdout: true,
      signal,
    });
  } finally {
    await home.remove();
  }
}

export function whyInstallFailed({ outcome, exitCode }: Ending, limits: Limits): string {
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
