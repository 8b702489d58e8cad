/** An image as one archive for another machine: a runner's or a worker's. What `init` hid is left out of it. */

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../../support/digest.js";
import { runProcess } from "../../support/process.js";
import { SYSTEM_PATH } from "../bubblewrap.js";
import type { FrozenImage } from "../types.js";
import { confined } from "./pull.js";
import { findImage } from "./root.js";
import { type StoredImage, storeImage } from "./store.js";

/** The copy is stored under a digest of its own, since it lacks what was hidden. */
export const copyOf = ({ digest, hidden }: FrozenImage): FrozenImage => ({
  digest: hidden.length > 0 ? `sha256:${digestOf([digest, hidden])}` : digest,
  hidden: [],
});

async function mustRun(argv: string[], input?: string): Promise<void> {
  const { exitCode, stderr } = await runProcess(argv, { env: { PATH: SYSTEM_PATH }, input, keepBytes: 2000 });
  if (exitCode !== 0) throw new Error(`An image could not be copied: ${stderr.trim()}`);
}

/** Gives the archive's path. It is made once, and kept beside the image. */
export async function packImage(image: FrozenImage, env: NodeJS.ProcessEnv): Promise<string> {
  const [{ dir }, { hidden }] = [await findImage(image, env), image];
  const archive = join(dir, `${digestOf(hidden)}.tar.gz`);
  if (existsSync(archive)) return archive;
  const draft = join(dir, randomUUID());
  try {
    const without = ["--anchored", "--no-wildcards", ...hidden.map((path) => `--exclude=rootfs${path}`)];
    await mustRun([
      "tar",
      "--create",
      "--use-compress-program=gzip -1",
      "--file",
      draft,
      "--directory",
      dir,
      ...without,
      "config.json",
      "rootfs",
    ]);
    await rename(draft, archive);
  } finally {
    await rm(draft, { force: true });
  }
  return archive;
}

/** `download` writes the archive to the path that it is given. It is not called if the image is here already. */
export const receiveImage = (
  digest: string,
  env: NodeJS.ProcessEnv,
  download: (path: string) => Promise<void>,
): Promise<StoredImage> =>
  storeImage(digest, env, async (draft) => {
    await download(join(draft, "archive"));
    await mustRun(
      confined(
        draft,
        env,
        "cd /draft && tar -xzf archive config.json rootfs && rm archive && [ ! -L rootfs ] && [ ! -L config.json ]",
        [],
      ),
    );
  });
