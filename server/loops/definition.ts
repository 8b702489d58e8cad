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

const FrontMatter = z.strictObject({
  ...headingFields,
  kind: z.enum(["task", "setup", "on-request"]).default("task"),
  check_args: z.array(Fields).min(1).default([{}]),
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
    ...parseYaml(FrontMatter, yaml, file),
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

const STAMP = /^\/\/ definition-sha256: (\S*)[ \t]*$/m;

export const isStale = (script: string, definition: string): boolean =>
  STAMP.exec(script)?.[1] !== sha256(definition);

/** The script, marked as matching this definition. */
export const stamped = (script: string, definition: string): string =>
  `${script.replace(STAMP, "").trimEnd()}\n\n// definition-sha256: ${sha256(definition)}\n`;
