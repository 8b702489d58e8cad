/** The task's public files. They need the token, which no role has, so they are fetched for the roles. */
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { sha256OfFile } from "../../server/support/digest.js";
import { Refusal } from "../../server/support/refusal.js";
import { START_ASSET } from "../../server/task/layout.js";
import { receive } from "../sdk/http.js";
import type { Client, Task } from "../sdk/index.js";
import type { WorkerLayout } from "./layout.js";

type ListedAsset = Task["assets"][number];

/** A repository task's start, and the way to get it. */
export interface StartAsset {
  asset: ListedAsset;
  download: () => Promise<AsyncIterable<Uint8Array>>;
}

export const downloadAsset = (
  { url }: ListedAsset,
  token: string,
  signal?: AbortSignal,
): Promise<AsyncIterable<Uint8Array>> =>
  receive({ method: "GET", url: new URL(url), headers: { authorization: `Bearer ${token.trim()}` }, signal });

export async function startAssetOf(client: Client, token: string, signal?: AbortSignal): Promise<StartAsset> {
  const asset = (await client.task(signal)).assets.find(({ name }) => name === START_ASSET) as ListedAsset;
  return { asset, download: () => downloadAsset(asset, token, signal) };
}

/** Fetches an asset unless this version of it is there, and gives the name of its file. */
export async function fetchAsset(
  { assetsDir, workDir }: Pick<WorkerLayout, "assetsDir" | "workDir">,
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
