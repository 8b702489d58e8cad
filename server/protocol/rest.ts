/** Operations as REST routes. Path, query and body together are the operation's input. */
import type { FastifyInstance, FastifyRequest } from "fastify";
import { MB } from "../support/bytes.js";
import { decodeText } from "../support/text.js";
import { fieldsOf, fromText, parseObject } from "./fields.js";
import { invoke, type Operation } from "./operation.js";

/** An operation that keeps numbers exact carries tests, so its body may be far larger than others. */
const TESTS_BODY_LIMIT_BYTES = 32 * MB;

/** `admit` gives the context of a call, or refuses it. It runs before the body is read. */
export function restRoutes<Context>(
  operations: readonly Operation<Context>[],
  admit: (operation: Operation<Context>, request: FastifyRequest) => Promise<Context>,
): (app: FastifyInstance) => Promise<void> {
  return async (app) => {
    // A body is JSON whatever it is labelled, because `curl -d` labels it as a form.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));
    app.decorateRequest("context", null);

    for (const operation of operations) {
      const fields = new Map(fieldsOf(operation).map((field) => [field.name, field]));
      for (const { method, url, status = 200 } of operation.http ?? []) {
        app.route({
          method,
          url,
          bodyLimit: operation.exactNumbers ? TESTS_BODY_LIMIT_BYTES : undefined,
          onRequest: async (request) => request.setDecorator("context", await admit(operation, request)),
          handler: async (request, reply) => {
            const body = request.body as Buffer | undefined;
            // Only the owner can ask for work, such as a rejudge, that takes longer than a connection may idle.
            if (operation.access === "owner") request.raw.socket.setTimeout?.(0);
            const inUrl = Object.entries({ ...(request.query as object), ...(request.params as object) });
            const input = {
              ...(body && parseObject(decodeText(body, "The body"), "The body", operation.exactNumbers)),
              ...Object.fromEntries(inUrl.map(([name, text]) => [name, fromText(fields.get(name), text)])),
            };
            const output = await invoke(operation, request.getDecorator<Context>("context"), input);
            if (operation.produces) reply.type(operation.produces);
            // A browser, and the viewer at `/docs`, can show only text.
            if (operation.produces?.startsWith("application/"))
              reply.header("content-disposition", "attachment");
            return reply.code(status).header("cache-control", "no-store").send(output);
          },
        });
      }
    }
  };
}
