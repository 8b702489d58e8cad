import { isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { MB } from "./bytes.js";
import { parseInput } from "./parse.js";
import { messageOf, Refusal } from "./refusal.js";

const MAX_CHARACTERS = MB;

/** A group of keys. It may be left out, or left empty. */
export const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((written) => written ?? {}, z.strictObject(shape)).prefault({});

/** Parses a person's YAML. Refusals name the file, the line and the field. */
export function parseYaml<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  file: string,
): z.output<Schema> {
  const hint = `Correct ${file} and try again.`;
  if (text.length > MAX_CHARACTERS) throw new Refusal("too_large", `${file} holds over 1 MB of YAML.`, hint);

  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, logLevel: "error" });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  // Text copied from a web page has no-break spaces, which YAML does not take for spaces.
  const noBreak = text.search(/^ *(- |-|[\w.]+:)?\u00A0/m);
  const [broken] = document.errors;
  if (noBreak >= 0 && (broken || !schema.safeParse(value()).success)) {
    const problem = `${at(noBreak)}: there is a no-break space (U+00A0) where YAML needs a plain one.`;
    throw new Refusal("bad_input", problem, "Type the spaces on that line again.");
  }
  if (broken) throw new Refusal("bad_input", `${at(broken.pos[0])}: ${broken.message}`, hint);

  function locate(path: readonly PropertyKey[]): string {
    if (path.length === 0) return file;
    const parent = document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
      : document.getIn(path, true);
    return isNode(node) && node.range ? at(node.range[0]) : locate(path.slice(0, -1));
  }

  function value(): unknown {
    try {
      return document.toJS() ?? {};
    } catch (error) {
      throw new Refusal("bad_input", `${file}: ${messageOf(error)}`, hint); // an alias unknown or overused
    }
  }

  const parsed = schema.safeParse(value());
  if (parsed.success) return parsed.data;
  // Where text is wanted, `1.10`, `0123e45` or `true` is the text that was written.
  for (const path of pathsWantingText(parsed.error.issues)) {
    const node = document.getIn(path, true);
    if (isScalar(node) && node.value !== null) node.value = node.source;
  }
  return parseInput(schema, value(), { locate, hint });
}

function pathsWantingText(issues: z.core.$ZodIssue[], under: PropertyKey[] = []): PropertyKey[][] {
  return issues.flatMap((issue) => {
    const path = [...under, ...issue.path];
    if (issue.code === "invalid_union") return pathsWantingText(issue.errors.flat(), path);
    return issue.code === "invalid_type" && issue.expected === "string" ? [path] : [];
  });
}

/** Splits Markdown at its front matter. `yaml` keeps its line numbers, and is empty if there is none. */
export function splitFrontMatter(markdown: string): { yaml: string; body: string } {
  const text = markdown.replaceAll("\r\n", "\n");
  const found = /^(\s*)---[ \t]*(\n(?:[^]*?\n)??)---[ \t]*(?:\n|$)/.exec(text);
  if (!found) return { yaml: "", body: text };
  return { yaml: `${found[1]}${found[2]}`, body: text.slice(found[0].length) };
}
