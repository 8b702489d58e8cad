import { basename, dirname } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";
import { bearerToken } from "../protocol/http.js";
import { withLease } from "../support/leases.js";
import type { ValidatorParts } from "./context.js";
import { acquireTask, taskInQuery } from "./task-calls.js";

/** The only route that takes a download token. */
export const assetRoute =
  (validator: ValidatorParts) =>
  async (app: FastifyInstance): Promise<void> => {
    await app.register(fastifyStatic, { serve: false, cacheControl: false });
    app.get<{ Params: { "*": string } }>("/v1/assets/*", async (request, reply) => {
      const token = bearerToken(request);
      const caller =
        validator.workers.identifyDownload(token ?? "") ??
        (await validator.access.admit("worker", token, request.ip));
      const task = acquireTask({ ...validator, caller }, taskInQuery(request), "open");
      const { file } = await withLease(task, ({ assets }) => assets.get(request.params["*"]));
      return reply.header("cache-control", "private, no-cache").sendFile(basename(file), dirname(file));
    });
  };
