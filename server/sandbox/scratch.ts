/**
 * Scratch space: one private folder per process, outside the project.
 *
 * A small shell, the keeper, holds a lock on it and waits for its stdin to close. That happens once this
 * process and its helpers are gone, however they died, and the keeper then removes the folder. One that
 * outlives even its keeper is unlocked, so the next keeper sweeps it, and never one that is in use.
 * The lock also keeps systemd-tmpfiles from ageing files out of it.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, chown, cp, mkdtemp, realpath } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { runProcess } from "../support/process.js";
import { SYSTEM_PATH } from "./bubblewrap.js";
import { cannotStart } from "./diagnosis.js";
import type { Scratch } from "./types.js";
import { isRoot, SANDBOX_ID } from "./user.js";

export interface ScratchSpace {
  path: string;
  /** The space lasts as long as any process holds this. */
  lifeline: Socket;
  newFolder(copyOf?: string): Promise<Scratch>;
  close(): Promise<void>;
}

// Neither program follows a link that it meets on the way down.
const REMOVE = `remove() { rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1" && rm -rf "$1"; }; }`;

const KEEPER = `${REMOVE}
trap '' HUP INT TERM PIPE
exec 2>&1
new=$(mktemp -d "$1/holdout-new-XXXXXX") && exec 9<"$new" && flock 9 || exit
mine="$1/holdout-scratch-\${new##*-}"
mv -T "$new" "$mine" || exit
exec 2>/dev/null
for other in "$1"/holdout-scratch-*; do
  [ -O "$other" ] && [ ! -L "$other" ] && (flock -n 8 && remove "$other") 8<"$other"
done
printf %s "$mine"
exec >&-
read -r _
remove "$mine"`;

/** `/tmp` is often in memory, and deliverables can be large. */
export const scratchParent = (env: NodeJS.ProcessEnv): string => env.TMPDIR || "/var/tmp";

export async function openScratchSpace(env: NodeJS.ProcessEnv): Promise<ScratchSpace> {
  const parent = await realpath(scratchParent(env)).catch(() => scratchParent(env));
  const keeper = spawn("/bin/sh", ["-c", KEEPER, "holdout-scratch", parent], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH },
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  await once(keeper, "spawn");
  const exited = once(keeper, "exit");
  const path = await text(keeper.stdout);
  if (!path.startsWith(parent))
    throw cannotStart(`it has no scratch space: ${path.trim()}`, "Set TMPDIR to a folder you can write.");

  const lifeline = keeper.stdin as Socket;
  keeper.unref();
  lifeline.unref();
  if (isRoot()) {
    await chown(path, 0, SANDBOX_ID);
    await chmod(path, 0o710);
  }
  const close = async (): Promise<void> => {
    keeper.ref();
    lifeline.destroy();
    await exited;
  };
  return { path, lifeline, newFolder: (copyOf) => newFolder(path, copyOf), close };
}

async function newFolder(space: string, copyOf?: string): Promise<Scratch> {
  const path = await mkdtemp(join(space, "work-"));
  const share = async (): Promise<void> => {
    if (isRoot()) await shell(`chown -hR ${SANDBOX_ID}:${SANDBOX_ID} "$1"`, path);
  };
  const remove = (): Promise<void> => shell(`${REMOVE}; remove "$1"`, path);
  if (copyOf === undefined) return { path, share, remove };
  try {
    await cp(copyOf, path, { recursive: true, verbatimSymlinks: true });
    await share();
    return { path, share, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

export async function shell(script: string, path: string): Promise<void> {
  const { exitCode, stderr } = await runProcess(["/bin/sh", "-c", script, "sh", path], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH },
    keepBytes: 2000,
  });
  if (exitCode !== 0) throw new Error(`Working on ${path} failed: ${stderr.trim()}`);
}
