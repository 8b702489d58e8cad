/** The validator's HTTP face. It only translates: what may happen is decided in the operations. */
import type { FastifyInstance, FastifyRequest } from "fastify";
import { bearerToken, createHttpApp } from "../protocol/http.js";
import { addMcpRoute, isLoopback } from "../protocol/mcp-http.js";
import { type Declaration, invoke, type Operation } from "../protocol/operation.js";
import { restRoutes } from "../protocol/rest.js";
import type { Caller } from "../workers/workers.js";
import { assetRoute } from "./asset-route.js";
import type { ValidatorContext as Context, ValidatorParts } from "./context.js";
import { notFoundPage } from "./dashboard/pages/not-found.js";
import { dashboardRoutes } from "./dashboard/routes.js";
import { addMetrics } from "./metrics.js";
import { addOpenApi } from "./openapi.js";
import { query } from "./operations/submitting.js";
import { operations } from "./operations.js";
import { createPacing } from "./pacing.js";
import { uploadRoute } from "./upload-route.js";

const INSTRUCTIONS =
  "Holdout judges your work on hidden tests, a limited number of times. Read `task` and `requirements`, " +
  "`submit` a dry run, then a real submission, and `query` for the result.";

const MANY_TASKS =
  " There are many tasks: `task` with no name lists them, and every tool takes a name as `task`.";

const ANYONE: Caller = { kind: "worker", name: "" };

/** `host` is the address that the server will listen on. */
export async function createServer(app: ValidatorParts, host: string): Promise<FastifyInstance> {
  const { public_url } = app.home.sheet.server;
  const publicUrl = public_url ? new URL(public_url) : undefined;
  const basePath = publicUrl?.pathname.replace(/\/+$/, "") ?? "";
  const pace = createPacing(() => app.scheduler.isReviewing());
  const http = createHttpApp({ log: app.log, basePath, notFoundPage: notFoundPage(basePath), pace });

  async function contextOf(request: FastifyRequest, access: Declaration["access"]): Promise<Context> {
    const caller = access ? await app.access.admit(access, bearerToken(request), request.ip) : ANYONE;
    const origin = publicUrl?.origin ?? `${request.protocol}://${request.host}`;
    return { ...app, caller, baseUrl: origin + basePath };
  }

  /** `query` costs no more to answer than to refuse, so only its waiting is limited. */
  async function countCall({ name, access }: Declaration, { caller }: Context): Promise<void> {
    if (access === "worker" && name !== query.name) await app.access.countCall(caller.name);
  }

  addMetrics(http, app);
  await http.register(uploadRoute(app));
  await http.register(assetRoute(app));
  await http.register(
    restRoutes<Context>(operations, async (operation, request) => {
      const context = await contextOf(request, operation.access);
      await countCall(operation, context);
      return context;
    }),
  );

  const tools: Operation<Context>[] = operations.filter(({ tool }) => tool);
  await addMcpRoute(http, {
    name: "holdout",
    instructions: INSTRUCTIONS + (app.home.collection ? MANY_TASKS : ""),
    // A server that is open to the network cannot know every name it goes by.
    allowsHost: (hostname) => !isLoopback(host) || isLoopback(hostname) || hostname === publicUrl?.hostname,
    async authenticate(request) {
      const context = await contextOf(request, "worker");
      return {
        tools,
        async call(tool, input) {
          await countCall(tool, context);
          return invoke(tool as Operation<Context>, context, input);
        },
      };
    },
  });

  await http.register(dashboardRoutes(app, basePath));
  await addOpenApi(http, operations, basePath);
  return http;
}
