import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { fieldsOf, jsonSchemaOf, pathFieldsOf } from "../protocol/fields.js";
import type { Declaration, Route } from "../protocol/operation.js";
import { UploadReceipt } from "../submissions/schemas.js";
import { VERSION } from "../support/package.js";

const json = (schema: object, example?: object): object => ({ "application/json": { schema, example } });

const REFUSAL = {
  description: "A refusal.",
  content: json(
    jsonSchemaOf(z.looseObject({ code: z.string(), message: z.string(), hint: z.string() }), "output"),
  ),
};

/**
 * The viewer fills a body that has no example with a made-up value for every field, optional or not, and
 * such a body fails or does harm. So each gets its required fields from here, and those in `ALSO_SHOWN`.
 */
const EXAMPLES: Record<string, unknown> = {
  name: "second-worker",
  reason: "Say why, for the record.",
  older_than_days: 90,
  loop: "the-name-of-a-loop",
  decision: "approve",
  digest: "the digest of the question",
  variants: [{ label: "unchanged" }],
  value: 10,
  mutant: { file: "main.py", line: 1, before: "a line of the reference", after: "the line in the mutant" },
};

const ALSO_SHOWN: Record<string, object> = {
  "/v1/submissions": { dry_run: true },
  "/v1/admin/workers/:name/assign": { all: true },
  "/v1/admin/workers/:name/grant": { budget: 1 },
  "/v1/admin/layers": {
    problem: "What these tests catch.",
    method: "How they were made.",
    // A layer cannot be removed, so the example names a parent that does not exist.
    tests: [
      {
        id: "new-1",
        input: "an input",
        expected: "its answer",
        derived_from: ["base:the-id-of-its-parent"],
        variation: "How it differs from its parent.",
      },
    ],
  },
  "/v1/admin/terms/amend": { dry_run: true },
};

/** Serves the document at `/openapi.json`, and a viewer that needs no outside asset at `/docs`. */
export async function addOpenApi(
  app: FastifyInstance,
  operations: readonly Declaration[],
  basePath: string,
): Promise<void> {
  const document = openApiDocument(operations, basePath);
  app.get("/openapi.json", async () => document);
  await app.register(swagger, { mode: "static", specification: { document: document as never } });
  await app.register(swaggerUi, {
    routePrefix: "/docs",
    indexPrefix: basePath,
    theme: { title: "Holdout API" },
  });
}

function openApiDocument(operations: readonly Declaration[], basePath: string): object {
  const paths: Record<string, Record<string, object>> = { "/upload/{token}": uploadPath() };
  for (const operation of operations) {
    for (const [index, route] of (operation.http ?? []).entries()) {
      const path = (paths[route.url.replace(/:(\w+)/g, "{$1}")] ??= {});
      const operationId =
        index === 0 ? operation.name : `${operation.name}_by_${pathFieldsOf(route).join("_")}`;
      path[route.method.toLowerCase()] = { operationId, ...describeRoute(operation, route) };
    }
  }
  const bearer = { type: "http", scheme: "bearer" };
  return {
    openapi: "3.1.0",
    info: { title: "Holdout", version: VERSION },
    servers: [{ url: basePath || "/" }],
    tags: [{ name: "worker" }, { name: "owner" }, { name: "open" }],
    components: { securitySchemes: { worker: bearer, owner: bearer } },
    paths,
  };
}

function describeRoute(operation: Declaration, route: Route): object {
  const { summary, description, access, produces, output } = operation;
  const inPath = (name: string): boolean => pathFieldsOf(route).includes(name);
  const fields = fieldsOf(operation);
  const body = route.method === "POST" ? fields.filter(({ name }) => !inPath(name)) : [];
  const required = body.filter((field) => field.required).map(({ name }) => name);
  const properties = Object.fromEntries(body.map(({ name, schema }) => [name, schema]));
  const example = {
    ...Object.fromEntries(required.map((name) => [name, EXAMPLES[name] ?? name])),
    ...ALSO_SHOWN[route.url],
  };
  return {
    summary,
    description,
    tags: [access ?? "open"],
    security: access ? [{ [access]: [] }] : [],
    parameters: fields
      .filter((field) => !body.includes(field))
      .map(({ name, schema, required }) => ({
        name,
        in: inPath(name) ? "path" : "query",
        required: required || inPath(name),
        description: schema.description,
        schema,
      })),
    requestBody: body.length
      ? { required: required.length > 0, content: json({ type: "object", properties, required }, example) }
      : undefined,
    responses: {
      [route.status ?? 200]: {
        description: "Done.",
        content: produces ? { [produces]: {} } : json(jsonSchemaOf(output, "output")),
      },
      default: REFUSAL,
    },
  };
}

function uploadPath(): Record<string, object> {
  const zip = { type: "string", format: "binary" };
  const upload = (operationId: string, content: object): object => ({
    operationId,
    summary: "Upload a submission's zip to its `upload_url`, which works once and needs no other token.",
    tags: ["worker"],
    security: [],
    parameters: [{ name: "token", in: "path", required: true, schema: { type: "string" } }],
    requestBody: { required: true, content },
    responses: {
      200: {
        description: "The bytes are safely on disk.",
        content: json(jsonSchemaOf(UploadReceipt, "output")),
      },
      default: REFUSAL,
    },
  });
  return {
    put: upload("upload", { "application/zip": { schema: zip } }),
    post: upload("upload_form", {
      "multipart/form-data": { schema: { type: "object", properties: { file: zip } } },
    }),
  };
}
