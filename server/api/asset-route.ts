import { basename, dirname } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { withLease } from "../support/leases.js";
import type { ValidatorContext } from "./context.js";
import { acquireTask, taskInQuery } from "./task-calls.js";

/** `admit` refuses all but workers. */
export const assetRoute =
  (admit: (request: FastifyRequest) => Promise<ValidatorContext>) =>
  async (app: FastifyInstance): Promise<void> => {
    await app.register(fastifyStatic, { serve: false, cacheControl: false });
    app.get<{ Params: { "*": string } }>("/v1/assets/*", async (request, reply) => {
      const task = acquireTask(await admit(request), taskInQuery(request), "open");
      const { file } = await withLease(task, ({ assets }) => assets.get(request.params["*"]));
      return reply.header("cache-control", "private, no-cache").sendFile(basename(file), dirname(file));
    });
  };
