/** What is made once, before the first sandbox starts: scratch space, the profile and the helpers. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { chmod, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { packagePath } from "../support/package.js";
import { findBubblewrap, SYSTEM_FOLDERS } from "./bubblewrap.js";
import { cannotStart } from "./diagnosis.js";
import { writeEtc } from "./etc.js";
import { createHelpers, type Helpers } from "./helpers.js";
import { type HostPaths, hostPaths, npmLogins } from "./host-paths.js";
import { createProfile, hostRoot } from "./profile.js";
import type { HelperSettings } from "./protocol.js";
import { openScratchSpace, type ScratchSpace } from "./scratch.js";
import { seccompFilter } from "./seccomp.js";
import type { Command, SandboxOptions, SandboxRuntime } from "./types.js";
import { argsToReach, isOpenToSandbox, isRoot, SANDBOX_ID } from "./user.js";

export interface SandboxSetup {
  space: ScratchSpace;
  helpers: Helpers;
  /** Where the image's WORKDIR is, in a sandbox. */
  workdir?: string;
  /** Where the image's files are, on the host. */
  rootfs?: string;
  argsFor: (command: Command) => string[];
}

const HELPER = [process.execPath, join(import.meta.dirname, "helper/main.js")];
const HELPER_FILES = [process.execPath, dirname(import.meta.dirname), packagePath("package.json")];

export async function setUpSandbox({
  env,
  hiddenPaths = [],
  moreHiddenPaths = () => hiddenPaths,
  ...options
}: SandboxOptions): Promise<SandboxSetup> {
  const runtime: SandboxRuntime = { mounts: [], path: [], env: {}, devices: [], ...options.runtime };
  const bubblewrap = realpathSync(findBubblewrap(env));
  const groups = runtime.devices.map(groupOfDevice).filter((group) => group !== 0);
  const space = await openScratchSpace(env);
  try {
    const hidden = [...hiddenPaths, ...npmLogins(), ...scratchPaths(space, runtime)];
    const host = changingHostPaths(runtime, hidden, moreHiddenPaths);
    const etc = join(space.path, "etc");
    const filters = { usual: join(space.path, "seccomp"), noLinks: join(space.path, "seccomp-no-links") };
    await writeEtc(etc);
    const root = runtime.image
      ? await (await import("./image/root.js")).imageRoot(runtime.image, {
          env,
          mounts: host.shown,
          etc,
          programsDir: join(space.path, "host"),
        })
      : hostRoot(etc);
    for (const file of Object.values(filters)) {
      await writeFile(file, seccompFilter({ noLinks: file === filters.noLinks }));
      await chmod(file, 0o644);
    }

    const user = isRoot() ? { id: SANDBOX_ID, groups } : undefined;
    const settings: HelperSettings = { bubblewrap, filters, user };
    const reach = argsToReach([space.path, bubblewrap, ...host.shown, ...root.paths], HELPER_FILES);
    const helper = [...(reach.length > 0 ? [bubblewrap, ...reach] : []), ...HELPER, JSON.stringify(settings)];
    return {
      space,
      helpers: createHelpers(helper, space.lifeline),
      argsFor: createProfile(runtime, host, root),
      workdir: root.workdir,
      rootfs: root.image?.rootfs,
    };
  } catch (error) {
    await space.close();
    throw error;
  }
}

function changingHostPaths(
  { mounts, image }: SandboxRuntime,
  hidden: string[],
  more: () => readonly string[],
): HostPaths {
  let covered = more();
  const showing = (also: readonly string[]): HostPaths =>
    hostPaths(mounts, [...hidden, ...also], isOpenToSandbox, image ? [] : SYSTEM_FOLDERS);
  let current = showing(covered);
  return {
    shown: current.shown,
    args() {
      const wanted = more();
      if (wanted !== covered) current = showing(wanted);
      covered = wanted;
      return current.args();
    },
  };
}

/** Other projects' scratch space lies beside ours, so their common folder is hidden too, unless it is a mount. */
function scratchPaths({ path }: ScratchSpace, { mounts }: SandboxRuntime): string[] {
  const parent = dirname(path);
  return mounts.some((mount) => existsSync(mount) && realpathSync(mount) === parent) ? [path] : [parent];
}

/** A device is often open only to its group, such as `video` or `render`. */
function groupOfDevice(device: string): number {
  if (device.startsWith("/dev/") && existsSync(device)) return statSync(device).gid;
  throw cannotStart(
    `runtime.devices names ${device}, which is not a device under /dev.`,
    "Load its driver, or correct the path in holdout.yaml.",
  );
}
