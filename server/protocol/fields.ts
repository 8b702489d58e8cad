/** How an operation's input is found in a path, a query string, flags or a JSON body. */
import { parse as parseExactly } from "lossless-json";
import { z } from "zod";
import { messageOf, Refusal } from "../support/refusal.js";
import { truncate } from "../support/text.js";
import type { Declaration, Route } from "./operation.js";

export interface Field {
  name: string;
  required: boolean;
  schema: z.core.JSONSchema.BaseSchema;
}

export const jsonSchemaOf = (schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema => {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
};

export function fieldsOf({ input }: Declaration): Field[] {
  const { properties = {}, required = [] } = jsonSchemaOf(input, "input");
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    required: required.includes(name),
    schema: schema as Field["schema"],
  }));
}

export const pathFieldsOf = ({ url }: Route): string[] =>
  [...url.matchAll(/:(\w+)/g)].map(([, name = ""]) => name);

/** A query string or a flag gives only text. What cannot be converted is left for the schema to refuse. */
export function fromText(field: Field | undefined, text: unknown): unknown {
  if (typeof text !== "string") return text;
  switch (field?.schema.type) {
    case "integer":
    case "number":
      return text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
    case "boolean":
      return text === "true" || text === "false" ? text === "true" : text;
    default:
      return text;
  }
}

/** Empty text is an empty object. `name` is what a refusal calls the text. */
export function parseObject(text: string, name: string, exactNumbers = false): object {
  if (!text.trim()) return {};
  const hint = "Give one JSON object.";
  if (!text.trimStart().startsWith("{"))
    throw new Refusal("bad_input", `${name} is not a JSON object.`, hint);
  try {
    return (exactNumbers ? parseExactly(text) : JSON.parse(text)) as object;
  } catch (error) {
    throw new Refusal("bad_input", `${name} is not JSON: ${truncate(messageOf(error), 200)}`, hint);
  }
}
