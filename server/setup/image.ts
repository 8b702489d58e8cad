/** Freezes `runtime.image` at `init`: fetches it, and finds what in it no sandbox may see. */
import { existsSync } from "node:fs";
import { imageSourceOf } from "../relay/project-sandbox.js";
import { pullImage } from "../sandbox/image/pull.js";
import type { StoredImage } from "../sandbox/image/store.js";
import { plural } from "../support/text.js";
import { hiddenOriginals } from "../task/originals.js";
import type { SheetFile } from "../task/sheet.js";
import { type HiddenFile, hiddenFilesAt, searchImage } from "./image-search.js";

export interface PinnedImage {
  image: StoredImage;
  /** To write into the sheet. */
  fields: Record<string, unknown>;
}

/** `changes` are a repository's hidden files. Any other task's are its originals. */
export async function pinImage(
  dir: string,
  { runtime, benchmark }: SheetFile,
  {
    env,
    changes,
    onProgress,
  }: { env: NodeJS.ProcessEnv; changes?: HiddenFile[]; onProgress?: (message: string) => void },
): Promise<PinnedImage> {
  onProgress?.(`Fetching the image ${runtime.image}`);
  const image = await pullImage(imageSourceOf(dir, runtime.image as string), env);

  onProgress?.("Searching the image for what must stay hidden");

  const found = await searchImage(
    image.rootfs,
    changes ?? (await hiddenFilesAt(hiddenOriginals(dir, benchmark).filter(existsSync))),
  );
  if (found.length > 0)
    onProgress?.(`Hiding ${plural(found.length, "path")} of the image: ${found.slice(0, 10).join(", ")}`);
  return {
    image,
    fields: {
      "runtime.image_digest": image.digest,
      "runtime.image_hidden": [...new Set([...runtime.image_hidden, ...found])],
    },
  };
}
