/**
 * The container images on this machine, each unpacked once for every task that uses it.
 *
 *     <store>/<digest>/rootfs/       its files, which belong to the sandbox's user
 *                      config.json   its ENV and WORKDIR
 *                      users/        a file for each project that uses it, naming that project's link to it
 *
 * An image is made in a draft folder and renamed into place, so one that is there is whole.
 */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, stat, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { DAY_MS } from "../../support/clock.js";
import { sha256 } from "../../support/digest.js";
import { shell } from "../scratch.js";
import { isRoot, SANDBOX_ID } from "../user.js";

export interface ImageConfig {
  env: Record<string, string>;
  workdir?: string;
}

export interface StoredImage extends ImageConfig {
  dir: string;
  rootfs: string;
}

export const imageStore = (env: NodeJS.ProcessEnv): string =>
  env.HOLDOUT_IMAGES ||
  join(env.XDG_DATA_HOME || join(env.HOME ?? homedir(), ".local/share"), "holdout/images");

export const imageDir = (digest: string, env: NodeJS.ProcessEnv): string =>
  join(imageStore(env), digest.replace(/^sha256:/, ""));

export function readImage(dir: string | undefined): StoredImage | undefined {
  if (!dir || !existsSync(join(dir, "config.json"))) return undefined;
  const config = JSON.parse(readFileSync(join(dir, "config.json"), "utf8")) as ImageConfig;
  return { ...config, dir: realpathSync(dir), rootfs: realpathSync(join(dir, "rootfs")) };
}

/** `fill` writes `rootfs/` and `config.json` into the folder that it is given, unless the image is there already. */
export async function storeImage(
  digest: string,
  env: NodeJS.ProcessEnv,
  fill: (draft: string) => Promise<void>,
): Promise<StoredImage> {
  const dir = imageDir(digest, env);
  if (!readImage(dir)) {
    await mkdir(imageStore(env), { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(join(imageStore(env), "draft-"));
    try {
      await fill(draft);
      if (isRoot()) await shell(`chown -hR ${SANDBOX_ID}:${SANDBOX_ID} "$1/rootfs"`, draft);
      await shell('sync --file-system "$1"', draft);
      await rename(draft, dir).catch((error: unknown) => readImage(dir) ?? Promise.reject(error));
    } finally {
      await removeImage(draft);
    }
  }
  await utimes(dir, new Date(), new Date());
  return readImage(dir) as StoredImage;
}

const removeImage = (dir: string): Promise<void> =>
  shell('chmod -R u+rwX "$1" 2>/dev/null; rm -rf "$1"', dir);

/** Keeps the image from being pruned for as long as the file `link`, in a project, names it. */
export async function linkImage({ dir }: StoredImage, link: string): Promise<void> {
  await mkdir(join(dir, "users"), { recursive: true });
  await writeFile(join(dir, "users", sha256(link)), link);
  await writeFile(link, dir);
}

export const linkedImageDir = (link: string): string | undefined =>
  existsSync(link) ? readFileSync(link, "utf8") : undefined;

/** Removes the images that no project links to, and that nothing has asked for in `days`. Gives their digests. */
export async function pruneImages(env: NodeJS.ProcessEnv, days: number, now = Date.now()): Promise<string[]> {
  const pruned: string[] = [];
  for (const name of await readdir(imageStore(env)).catch((): string[] => [])) {
    const dir = realpathSync(join(imageStore(env), name));
    const isDraft = name.startsWith("draft-");
    if (!(isDraft || /^[0-9a-f]{64}$/.test(name))) continue;
    if (now - (await stat(dir)).mtimeMs < Math.max(days, isDraft ? 1 : 0) * DAY_MS || (await isLinked(dir)))
      continue;
    // Renamed first, so that a crash leaves no half of an image under its digest.
    const doomed = join(imageStore(env), `draft-${name.slice(-16)}`);
    await rename(dir, doomed);
    await removeImage(doomed);
    if (!isDraft) pruned.push(`sha256:${name}`);
  }
  return pruned;
}

async function isLinked(dir: string): Promise<boolean> {
  const users = await readdir(join(dir, "users")).catch((): string[] => []);
  const links = await Promise.all(users.map((name) => readFile(join(dir, "users", name), "utf8")));
  return links.some((link) => linkedImageDir(link) === dir);
}
