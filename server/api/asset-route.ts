import { basename, dirname } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Assets } from "../benchmark/assets/assets.js";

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
