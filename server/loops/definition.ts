/** A loop's definition, `loops/NAME.md`, and the digest that ties its script to it. */

import { z } from "zod";
import { sha256 } from "../support/digest.js";
import { parseInput } from "../support/parse.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { Fields, SideName } from "./records.js";

/** What every file of the library says of itself. */
export const headingFields = {
  name: z.string(),
  description: z.string(),
  side: z.enum([...SideName.options, "framework"]).default("framework"),
};

export const suitsSide = (file: { side: string }, side: SideName | "framework"): boolean =>
  file.side === side || file.side === "framework";

/** Claude Code's own files spell their keys as `maxTurns` or `check-args`, so either way is read. */
export const anySpelling = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((fields) => {
    if (typeof fields !== "object" || fields === null) return fields;
    const snakeCase = (key: string): string => key.replace(/-|(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
    return Object.fromEntries(Object.entries(fields).map(([key, value]) => [snakeCase(key), value]));
  }, schema);

/** Keys that mean something to another runtime, and nothing here. */
export const ignoredKeys = (...keys: string[]): object =>
  Object.fromEntries(keys.map((key) => [key, z.unknown().optional()]));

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

const FrontMatter = z.strictObject({
  ...ignoredKeys("triggers", "trial_args", "child_loop_arg"),
  ...headingFields,
  kind: z.enum(["task", "setup", "on-request"]).default("task"),
  check_args: z.preprocess((samples) => [samples].flat(), z.array(Fields).min(1)).default([{}]),
});

export interface Definition extends z.infer<typeof FrontMatter> {
  parameters: Parameter[];
  body: string;
}

export function parseDefinition(text: string, file: string): Definition {
  const { yaml, body } = splitFrontMatter(text);
  const list = /^```.*\n([^]*?)^```/m.exec(sectionsOf(body).get("Parameters") ?? "")?.[1] ?? "[]";
  const linesBefore = text.slice(0, Math.max(0, text.indexOf(list))).replace(/[^\n]/g, "");
  return {
    ...parseYaml(anySpelling(FrontMatter), yaml, file),
    parameters: parseYaml(z.array(Parameter), linesBefore + list, file),
    body,
  };
}

/** The text under each `## Title` of some Markdown. */
export function sectionsOf(markdown: string): Map<string, string> {
  const sections = markdown.split(/^## +/m).slice(1);
  return new Map(
    sections.map((section) => {
      const [title = "", ...lines] = section.split("\n");
      return [title.trim(), lines.join("\n").trim()];
    }),
  );
}

/** A line of comment that holds a digest. */
const STAMP = /^[ \t]*\/[/*].*\b([\da-f]{64})\b.*$/gm;

/** A script with no stamp was written by hand, and is never stale. */
export function isStale(script: string, definition: string): boolean {
  const digests = [...script.matchAll(STAMP)].map(([, digest]) => digest);
  return digests.length > 0 && !digests.includes(sha256(definition));
}

/** The script, marked as matching this definition. */
export const stamped = (script: string, definition: string): string =>
  `${script.replace(/^\/\/ definition-sha256:.*$/gm, "").trimEnd()}\n\n// definition-sha256: ${sha256(definition)}\n`;
