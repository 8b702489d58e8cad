import { z } from "zod";
import { parseInput } from "../support/parse.js";
import type { Fields } from "./records.js";

const Declared = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9_]*$/, "must be snake_case."),
  type: z.enum(["integer", "number", "boolean", "string", "enum"]),
  default: z.union([z.number(), z.boolean(), z.string()]),
  description: z.string(),
  min: z.number().optional(),
  max: z.number().optional(),
  choices: z.array(z.string()).optional(),
});

export const Parameter = Declared.refine(
  (declared) => schemaOf(declared).safeParse(declared.default).success,
  {
    path: ["default"],
    message: "does not fit the parameter's own type, bounds or choices.",
  },
);
export type Parameter = z.infer<typeof Declared>;

function schemaOf({ type, min = -Infinity, max = Infinity, choices = [] }: Parameter): z.ZodType {
  if (type === "boolean") return z.boolean();
  if (type === "string") return z.string();
  if (type === "enum") return z.enum(choices);
  return (type === "integer" ? z.int() : z.number()).min(min).max(max);
}

/** Gives a function that checks a loop's parameters and fills in their defaults. */
export function parameterParser(loop: string, parameters: readonly Parameter[]): (given: unknown) => Fields {
  const fields = parameters.map((each) => [each.name, schemaOf(each).default(each.default)] as const);
  const schema = z.strictObject(Object.fromEntries(fields));
  const options = {
    locate: () => `The parameters of ${loop}`,
    hint: `See them under "Parameters" in .claude/loops/${loop}.md.`,
  };
  return (given) => parseInput(schema, given ?? {}, options);
}
