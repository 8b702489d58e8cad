/** How workers learn of the assets. */
import { quote } from "shell-quote";
import { z } from "zod";
import type { Assets } from "./assets.js";

export const ListedAsset = z.object({
  name: z.string(),
  size: z.int().describe("In bytes."),
  sha256: z.string(),
  url: z.string().describe("Takes your token, and serves ranges."),
  download_command: z.string().describe("Run it as it is. The token in it opens only the public files."),
});

export async function listAssets(
  assets: Assets,
  { baseUrl, query, downloadToken }: { baseUrl: string; query: string; downloadToken?: string },
): Promise<z.infer<typeof ListedAsset>[]> {
  return (await assets.list()).map(({ name, size, sha256 }) => {
    const url = `${baseUrl}/v1/assets/${encodeURIComponent(name)}${query}`;
    const download_command = `curl -fsS --retry 5 -H "Authorization: Bearer ${downloadToken}" -o ${quote([`./${name}`])} '${url.replaceAll("'", "%27")}'`;
    return { name, size, sha256, url, download_command };
  });
}
