/** How workers learn of the assets, and fetch them. */
import { basename, dirname } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { quote } from "shell-quote";
import { z } from "zod";
import type { Assets } from "./assets.js";

export const ListedAsset = z.object({
  name: z.string(),
  size: z.int().describe("In bytes."),
  sha256: z.string(),
  url: z.string().describe("Takes your token, and serves ranges."),
  download_command: z.string().describe("Needs your token in HOLDOUT_TOKEN."),
});

export async function listAssets(assets: Assets, baseUrl: string): Promise<z.infer<typeof ListedAsset>[]> {
  return (await assets.list()).map(({ name, size, sha256 }) => {
    const url = `${baseUrl}/v1/assets/${encodeURIComponent(name)}`;
    const download_command = `curl -fsS --retry 5 -H "Authorization: Bearer $HOLDOUT_TOKEN" -o ${quote([`./${name}`])} '${url.replaceAll("'", "%27")}'`;
    return { name, size, sha256, url, download_command };
  });
}

/** `admit` refuses all but workers. */
export const assetRoute =
  (assets: Assets, admit: (request: FastifyRequest) => Promise<unknown>) =>
  async (app: FastifyInstance): Promise<void> => {
    await app.register(fastifyStatic, { serve: false, cacheControl: false });
    app.get<{ Params: { "*": string } }>("/v1/assets/*", async (request, reply) => {
      await admit(request);
      const { file } = await assets.get(request.params["*"]);
      return reply.header("cache-control", "private, no-cache").sendFile(basename(file), dirname(file));
    });
  };
