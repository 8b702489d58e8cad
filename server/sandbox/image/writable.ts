/**
 * A writable copy of an image, for one command. It is an overlay where bubblewrap (from 0.11), the kernel
 * and the scratch folder's file system allow one. Elsewhere the files are really copied.
 */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { runProcess } from "../../support/process.js";
import { SYSTEM_PATH } from "../bubblewrap.js";
import { diskFull } from "../diagnosis.js";
import type { Scratch, WritableImage } from "../types.js";

/** `layers` are folders, the lowest first. */
export async function writableImage(
  scratch: Scratch,
  layers: string[],
  isOverlay: boolean,
): Promise<WritableImage> {
  const [path, work] = [join(scratch.path, "files"), join(scratch.path, "work")];
  try {
    for (const folder of [path, work]) await mkdir(folder);
    for (const layer of isOverlay ? [] : layers) {
      const copy = ["cp", "--archive", "--remove-destination", "--reflink=auto", `${layer}/.`, path];
      const { exitCode, stderr } = await runProcess(copy, { env: { PATH: SYSTEM_PATH }, keepBytes: 2000 });
      if (stderr.includes("No space left")) throw diskFull(path);
      if (exitCode !== 0) throw new Error(`The image could not be copied: ${stderr.trim()}`);
    }
    await scratch.share();
  } catch (error) {
    await scratch.remove();
    throw error;
  }
  const overlay = [...layers.flatMap((layer) => ["--overlay-src", layer]), "--overlay", path, work, "/"];
  return { path, args: isOverlay ? overlay : ["--bind", path, "/"], remove: () => scratch.remove() };
}
