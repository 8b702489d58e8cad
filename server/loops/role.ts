/** A role's file, `agents/NAME.md`: a Claude Code agent whose front matter also holds its output schema. */
import { createRequire } from "node:module";
import { z } from "zod";
import { messageOf, Refusal } from "../support/refusal.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { headingFields } from "./definition.js";

export const ROLE_SECTIONS = ["Responsibility", "Inputs", "Output", "Writes", "Evaluation"];

/** Splits at commas, but not inside a rule such as `Bash(a, b)`. */
const toolList = z.string().transform((text) => [...(text.match(/[^\s,(]+(\([^)]*\))?/g) ?? [])]);

const FrontMatter = z.strictObject({
  ...headingFields,
  output: z.looseObject({ type: z.literal("object") }),
  built_in: z.boolean().default(false),
  /** For the loop's diagram: a built-in role that may stop for the owner. */
  asks_owner: z.boolean().default(false),
  command: z.array(z.string()).min(1).optional(),
  tools: z.union([z.array(z.string()), toolList]).optional(),
  model: z.string().optional(),
  effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  max_turns: z.int().min(1).default(50),
  max_cost_usd: z.number().positive().optional(),
  color: z.string().optional(),
});

export interface Role extends z.infer<typeof FrontMatter> {
  instructions: string;
  /** How a value breaks the output schema, if it does. */
  misfit(output: unknown): string | undefined;
}

export function parseRole(text: string, file: string): Role {
  const { yaml, body } = splitFrontMatter(text);
  const fields = parseYaml(FrontMatter, yaml, file);
  return { ...fields, instructions: body.trim(), misfit: compile(fields.output, file) };
}

function compile(schema: object, file: string): Role["misfit"] {
  const { Ajv } = createRequire(import.meta.url)("ajv") as typeof import("ajv"); // a replay never needs it
  // One instance each, because Ajv keeps all that it compiles. It still refuses unknown keywords, as Claude Code does.
  const ajv = new Ajv({ meta: false, validateSchema: false, validateFormats: false, logger: false });
  try {
    const fits = ajv.compile(schema);
    return (output) => (fits(output) ? undefined : ajv.errorsText(fits.errors, { dataVar: "output" }));
  } catch (error) {
    throw new Refusal(
      "bad_input",
      `${file}: output: ${messageOf(error)}`,
      "Write it as JSON Schema, draft 7.",
    );
  }
}
