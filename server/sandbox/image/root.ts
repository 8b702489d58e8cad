/** An image as a sandbox's root, in place of the host's system folders. */
import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { isWithin } from "../../support/paths.js";
import { SYSTEM_PATH } from "../bubblewrap.js";
import { cannotStart } from "../diagnosis.js";
import { CERTIFICATES } from "../etc.js";
import { NODE_BIN } from "../host-paths.js";
import type { SandboxRoot } from "../profile.js";
import type { FrozenImage } from "../types.js";
import { lendHostPrograms } from "./host-programs.js";
import { pullImage } from "./pull.js";
import { imageDir, readImage, type StoredImage } from "./store.js";

/** Every sandbox has its own of these. */
const NOT_FROM_IMAGE = ["/dev", "/proc", "/run", "/sys", "/tmp"];

/** An image that has been pruned, or was unpacked on another machine, is fetched again. */
export async function findImage(
  { digest, source, dir }: FrozenImage,
  env: NodeJS.ProcessEnv,
): Promise<StoredImage> {
  const found = readImage(dir) ?? readImage(imageDir(digest, env));
  if (found) return found;
  if (source) return pullImage(source, env, digest);
  throw cannotStart(`the image ${digest} is not on this machine.`, "Fetch it again.");
}

interface RootOptions {
  env: NodeJS.ProcessEnv;
  /** The owner's mounts, which need a place in the root. */
  mounts: readonly string[];
  /** The sandbox's usual `/etc`, for its certificates. */
  etc: string;
  /** A new folder for the host's programs. */
  programsDir: string;
}

export async function imageRoot(
  frozen: FrozenImage,
  { mounts, etc, programsDir, ...options }: RootOptions,
): Promise<SandboxRoot> {
  const image = await findImage(frozen, options.env);
  const { rootfs, env } = image;
  const entryAt = (path: string) => lstatSync(join(rootfs, path), { throwIfNoEntry: false });
  const lacksPlace = mounts.filter((path) => !entryAt(path));

  /** The root itself stays in memory, so that mounts have room. So does any folder that lacks a mount's place. */
  function argsFor(path: string): string[] {
    const entry = entryAt(path);
    if (NOT_FROM_IMAGE.includes(path)) return [];
    if (entry?.isSymbolicLink()) return ["--symlink", readlinkSync(join(rootfs, path)), path];
    if (!entry?.isDirectory()) return entry?.isFile() ? ["--ro-bind", join(rootfs, path), path] : [];
    const names = readdirSync(join(rootfs, path));
    if (path !== "/" && names.length > 0 && !lacksPlace.some((mount) => isWithin(path, mount)))
      return ["--ro-bind", join(rootfs, path), path];
    return ["--dir", path, ...names.flatMap((name) => argsFor(posix.join(path, name)))];
  }

  const covers = frozen.hidden
    .filter(entryAt)
    .flatMap((path) =>
      entryAt(path)?.isDirectory()
        ? ["--tmpfs", path, "--remount-ro", path]
        : ["--ro-bind", "/dev/null", path],
    );
  const lent = await lendHostPrograms(programsDir);
  const certificates = ["--ro-bind-try", join(etc, CERTIFICATES.slice("/etc".length)), CERTIFICATES];
  const additions = [...covers, ...certificates, ...lent.args];
  return {
    args: [...argsFor("/"), ...additions],
    image: { rootfs, additions },
    paths: [rootfs, ...lent.paths],
    env,
    path: (given = env.PATH ?? SYSTEM_PATH) => [given, NODE_BIN],
    workdir: workdirOf(image),
  };
}

/** Absent unless it is a real folder of the image's that a deliverable can be laid over. */
function workdirOf({ rootfs, workdir }: StoredImage): string | undefined {
  if (!workdir || NOT_FROM_IMAGE.some((own) => isWithin(own, workdir))) return undefined;
  const folder = join(rootfs, workdir);
  return lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() && realpathSync(folder) === folder
    ? workdir
    : undefined;
}
