import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { z } from "zod";
import { sandboxSettings } from "../../relay/project-sandbox.js";
import { copyOf } from "../../sandbox/image/copy.js";
import type { FrozenImage } from "../../sandbox/types.js";
import { Refusal } from "../../support/refusal.js";
import type { Project } from "../../task/project.js";
import { operation } from "../context.js";

const sharedImageOf = (project: Project): FrozenImage | undefined =>
  project.sheet.runtime.share_image ? sandboxSettings(project).runtime?.image : undefined;

/** The digest under which a worker keeps its copy. */
export function sharedImageDigest(project: Project): string | undefined {
  const image = sharedImageOf(project);
  return image && copyOf(image).digest;
}

export const downloadImage = operation({
  name: "download_image",
  summary: "Get the task's image for `holdout check --local`, if the owner shares it.",
  access: "worker",
  http: [{ method: "GET", url: "/v1/image" }],
  produces: "application/gzip",
  needs: ["project", "sandbox"],
  input: z.strictObject({}),
  output: z.instanceof(Readable),
  async run({ project, sandbox }) {
    const image = sharedImageOf(project);
    if (!image || !sandbox.packImage)
      throw new Refusal("not_found", "The owner shares no image.", "Use a dry run, which runs in it.");
    return createReadStream(await sandbox.packImage());
  },
});
