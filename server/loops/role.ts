/** A role's file, `agents/NAME.md`: a Claude Code agent whose front matter also holds its output schema. */
import { createRequire } from "node:module";
import type { ValidateFunction } from "ajv";
import { z } from "zod";
import { messageOf, Refusal } from "../support/refusal.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import type { BuiltInRole } from "./built-in-roles.js";
import { anySpelling, headingFields, ignoredKeys } from "./definition.js";

export const ROLE_SECTIONS = ["Responsibility", "Inputs", "Output", "Writes", "Evaluation"];

export const OutputSchema = z.looseObject({ type: z.literal("object", 'A schema must have type "object".') });

/** Splits at commas, but not inside a rule such as `Bash(a, b)`. */
const splitTools = (text: string): string[] => text.match(/[^\s,(]+(\([^)]*\))?/g) ?? [];

const Tools = z.union([z.array(z.string()), z.string().transform(splitTools)]);

const FrontMatter = z.strictObject({
  ...ignoredKeys(
    "color",
    "permission_mode",
    "mcp_servers",
    "hooks",
    "skills",
    "memory",
    "background",
    "isolation",
  ),
  ...headingFields,
  output: OutputSchema.optional(),
  built_in: z.boolean().default(false),
  /** For the loop's diagram: a built-in role that may stop for the owner. */
  asks_owner: z.boolean().default(false),
  command: z.array(z.string()).min(1).optional(),
  /** Further files and folders of the command's program, such as the modules that it imports. */
  files: z.array(z.string()).default([]),
  tools: Tools.optional(),
  disallowed_tools: Tools.default([]),
  model: z
    .string()
    .transform((model) => (model === "inherit" ? undefined : model))
    .optional(),
  effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  max_turns: z.int().min(1).default(50),
  max_cost_usd: z.number().positive().optional(),
});

export interface Role extends z.infer<typeof FrontMatter> {
  instructions: string;
}

export function parseRole(text: string, file: string): Role {
  const { yaml, body } = splitFrontMatter(text);
  const fields = parseYaml(anySpelling(FrontMatter), yaml, file);
  if (fields.output) requireSchema(fields.output, `${file}: output`);
  if (fields.output && !fields.command && !fields.built_in)
    requireToolSchema(fields.output, `${file}: output`);
  return { ...fields, instructions: body.trim() };
}

export function roleOfBuiltIn(name: string, { output, ...declared }: BuiltInRole): Role {
  const schema = z.toJSONSchema(output, { target: "draft-7", io: "input" });
  return { ...FrontMatter.parse({ ...declared, name, built_in: true, output: schema }), instructions: "" };
}

const ANY_OBJECT = { type: "object" };

/** What one call's answer must fit. A script's `schema` counts only for a role whose file has none. */
export const schemaOf = (role: Role, call: { schema?: object }): object =>
  role.output ?? call.schema ?? ANY_OBJECT;

const compiled = new WeakMap<object, ValidateFunction>();

function compile(schema: object): ValidateFunction {
  const { Ajv } = createRequire(import.meta.url)("ajv") as typeof import("ajv"); // a replay never needs it
  // One instance each, because Ajv keeps all that it compiles. It still refuses unknown keywords, as Claude Code does.
  const options = { meta: false, validateSchema: false, validateFormats: false, logger: false } as const;
  const fits = compiled.get(schema) ?? new Ajv(options).compile(schema);
  compiled.set(schema, fits);
  return fits;
}

export function requireSchema(schema: object, where: string): void {
  try {
    compile(schema);
  } catch (error) {
    throw new Refusal("bad_input", `${where}: ${messageOf(error)}`, "Write it as JSON Schema, draft 7.");
  }
}

/** Claude Code sends the schema as a tool's, and the API has rules for those. */
export function requireToolSchema(schema: object, where: string): void {
  const union = ["anyOf", "oneOf", "allOf"].find((keyword) => keyword in schema);
  if (union)
    throw new Refusal(
      "bad_input",
      `${where}: the API accepts no ${union} at the top.`,
      "Move it into a property.",
    );
  const name = Object.keys(("properties" in schema && schema.properties) || {}).find(
    (key) => !/^[\w.-]{1,64}$/.test(key),
  );
  if (name === undefined) return;
  const hint = "Use at most 64 ASCII letters, digits, dots, dashes and underscores.";
  throw new Refusal(
    "bad_input",
    `${where}: the API accepts no property named ${JSON.stringify(name)}.`,
    hint,
  );
}

/** How an answer breaks its schema, if it does. */
export function schemaError(schema: object, output: unknown): string | undefined {
  const fits = compile(schema);
  return fits(output)
    ? undefined
    : fits.errors?.map((error) => `output${error.instancePath} ${error.message}`).join(", ");
}
