/** The task's public files. They need the token, which no role has, so they are fetched for the roles. */
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { sha256OfFile } from "../../server/support/digest.js";
import { Refusal } from "../../server/support/refusal.js";
import type { Task } from "../sdk/index.js";
import type { WorkerLayout } from "./layout.js";

export type ListedAsset = Task["assets"][number];

/** Fetches an asset unless this version of it is there, and gives the name of its file. */
export async function fetchAsset(
  { assetsDir, workDir }: WorkerLayout,
  asset: ListedAsset,
  download: () => Promise<AsyncIterable<Uint8Array>>,
): Promise<string> {
  const name = asset.name.replace(/^\.+$|[/\\]/g, "_");
  const file = join(assetsDir, name);
  if (existsSync(file) && (await sha256OfFile(file)) === asset.sha256) return name;

  const arriving = join(workDir, "arriving-asset");
  await writeDurably(arriving, await download());
  if ((await sha256OfFile(arriving)) !== asset.sha256) {
    await rm(arriving);
    throw new Refusal("unreachable", `The asset ${asset.name} did not arrive whole.`, "Run this again.");
  }
  await mkdir(assetsDir, { recursive: true });
  await rename(arriving, file);
  return name;
}
