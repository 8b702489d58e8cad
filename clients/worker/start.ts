/** In a repository task, a new worker's folder begins as the start that the validator serves. */
import { cp, readdir } from "node:fs/promises";
import { join } from "node:path";
import { unpackCheckout } from "../../server/deliverable/zip.js";
import { openCheckout } from "../../server/support/git.js";
import { commitChange } from "../../server/support/git-commit.js";
import { makePrivateFolder, remove } from "../../server/support/paths.js";
import { Sheet } from "../../server/task/sheet.js";
import type { LocalCheckTerms } from "../sdk/api.js";
import { fetchAsset, type StartAsset } from "./assets.js";
import type { WorkerLayout } from "./layout.js";

/** A folder that has a commit is work under way, and is left as it is. No file is replaced. */
export async function commitStart(
  layout: WorkerLayout,
  start: StartAsset,
  { sheet }: LocalCheckTerms,
): Promise<void> {
  const checkout = await openCheckout(layout.dir);
  if (await checkout.commitOf("HEAD")) return;

  makePrivateFolder(layout.workDir);
  const zip = join(layout.assetsDir, await fetchAsset(layout, start.asset, start.download));
  const unpacked = join(layout.workDir, "start");
  await remove(unpacked);
  await unpackCheckout(zip, unpacked, Sheet.parse(sheet).limits);
  await cp(unpacked, layout.dir, { recursive: true, force: false, verbatimSymlinks: true });
  await commitChange(checkout, {
    message: "Start from the task's repository",
    paths: await readdir(unpacked),
  });
  await remove(unpacked);
}
