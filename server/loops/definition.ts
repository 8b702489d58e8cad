/** A loop's definition, `loops/NAME.md`, and the digest that ties its script to it. */
import { z } from "zod";
import { sha256 } from "../support/digest.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { Parameter } from "./parameters.js";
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
