import multipart from "@fastify/multipart";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { unknownUpload } from "../submissions/reservations.js";
import { withLease } from "../support/leases.js";
import { messageOf, Refusal } from "../support/refusal.js";
import type { ValidatorParts } from "./context.js";
import { orUnavailable, taskInQuery } from "./task-calls.js";

/** How long a refused client may go on sending. Cut off at once, many would never read the refusal. */
const DRAIN_MS = 30_000;

export const uploadRoute =
  (validator: ValidatorParts) =>
  async (app: FastifyInstance): Promise<void> => {
    app.removeAllContentTypeParsers();
    app.addContentTypeParser("*", (_request, _body, done) => done(null));
    // `uploads` enforces the size limit, the same way for both kinds of request.
    await app.register(multipart, {
      limits: { fileSize: Number.POSITIVE_INFINITY, parts: 20, fieldSize: 10_000 },
    });

    app.route<{ Params: { token: string } }>({
      method: ["PUT", "POST"],
      url: "/upload/:token",
      onRequest: async ({ method, raw }) => {
        if (method === "PUT") delete raw.headers["content-type"]; // the body is the zip, whatever it is called
      },
      handler: async (request) => {
        const { raw, headers, params } = request;
        // Checking a large zip on a busy server can take longer than a connection may idle.
        raw.once("end", () => raw.socket.setTimeout?.(0));
        const isForm = request.isMultipart();
        try {
          return await withLease(taskOfUpload(validator, request, params.token), ({ uploads }) =>
            uploads.receive(params.token, {
              declaredBytes:
                isForm || !headers["content-length"] ? undefined : Number(headers["content-length"]),
              open: () =>
                orInterrupted(isForm ? onlyFile(request) : raw.iterator({ destroyOnReturn: false })),
              connection: raw.socket,
            }),
          );
        } finally {
          if (!raw.complete) setTimeout(() => raw.complete || raw.socket.destroy(), DRAIN_MS).unref();
          raw.unpipe().resume();
        }
      },
    });
  };

/** The URL is the only credential, so nothing is started, and no name is confirmed, without a good one. */
async function taskOfUpload(validator: ValidatorParts, request: FastifyRequest, token: string) {
  const { catalog, tasks, home } = validator;
  const entry = home.collection ? catalog.find(taskInQuery(request) ?? "") : catalog.list()[0];
  if (!entry?.served) throw unknownUpload();
  await withLease(orUnavailable(validator, entry.name, tasks.acquireStore(entry.name)), ({ reservations }) =>
    reservations.holderOf(token),
  );
  return orUnavailable(validator, entry.name, tasks.acquire(entry.name, "ready"));
}

async function* onlyFile(request: FastifyRequest): AsyncGenerator<Buffer> {
  let files = 0;
  for await (const { file } of request.files()) {
    if (++files > 1) throw new Error("the form holds more than one file");
    yield* file;
  }
  if (files === 0) throw new Error("the form holds no file");
}

/** Whatever goes wrong in reading a request is the connection's doing or the client's, and costs nothing. */
async function* orInterrupted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* chunks;
  } catch (error) {
    throw new Refusal(
      "bad_input",
      `The upload could not be read: ${messageOf(error)}.`,
      "The URL still works: PUT the zip's bytes, or POST a form with one file.",
    );
  }
}
