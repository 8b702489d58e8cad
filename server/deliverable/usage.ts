/** USAGE.md: prose, under front matter that says how to install and run the deliverable. */
import { readdir } from "node:fs/promises";
import { isScalar, isSeq, parseDocument } from "yaml";
import { z } from "zod";
import { MB } from "../support/bytes.js";
import { Refusal } from "../support/refusal.js";
import { decodeText, quoted } from "../support/text.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { readInside } from "./files.js";
import { brokenRule } from "./rules.js";

export interface UsageFile {
  install?: string;
  run?: string;
  /** The whole file. */
  text: string;
}

const NAME = "USAGE.md";
const MAX_FRONT_MATTER_CHARACTERS = 16_384;
const EXAMPLE = `Start ${NAME} with the three lines "---", "run: <your command>" and "---".`;

const Command = z
  .string("must be one sh command line, such as `python3 main.py`.")
  .trim()
  .refine((line) => !line.includes("\0"), "holds a NUL character.")
  .nullish()
  .transform((line) => line || undefined);

const FrontMatter = z.object(
  { install: Command, run: Command },
  "the front matter must be `key: value` lines.",
);

export const isUsageName = (name: string): boolean => name.toLowerCase() === NAME.toLowerCase();

/** Which of a folder's names is its USAGE.md, in any letter case. */
export function pickUsage(names: string[]): string | undefined {
  const found = names.filter(isUsageName);
  if (found.length < 2) return found[0];
  throw brokenRule(`${found.map(quoted).join(" and ")} are duplicates of ${NAME}.`, "Keep one of them.");
}

export const missingUsage = (misplacedAt?: string): Refusal =>
  brokenRule(
    `There is no ${NAME} at the top of the deliverable, or inside its only folder.`,
    misplacedAt
      ? `There is one at ${quoted(misplacedAt)}: submit the folder that holds it.`
      : `Add one. ${EXAMPLE}`,
  );

export function requireUsageSize(bytes: number): void {
  if (bytes > MB) throw brokenRule(`${NAME} is larger than 1 MB.`, "Shorten it.");
}

/** The USAGE.md of an unpacked deliverable. */
export async function readUsage(dir: string): Promise<UsageFile> {
  const name = pickUsage(await readdir(dir));
  if (!name) throw missingUsage();
  const { bytes, size } = await readInside(dir, name, { length: MB });
  requireUsageSize(size);
  return parseUsage(bytes);
}

export function parseUsage(bytes: Uint8Array): UsageFile {
  try {
    const text = decodeText(bytes, NAME);
    const { yaml } = splitFrontMatter(text.replace(/\r\n?/g, "\n"));
    if (yaml.length > MAX_FRONT_MATTER_CHARACTERS) {
      throw brokenRule(`The front matter of ${NAME} is over 16 KB.`, "Move long commands into a script.");
    }
    return { ...parseYaml(FrontMatter, asYaml(yaml), NAME), text };
  } catch (error) {
    throw error instanceof Refusal ? brokenRule(error.message, error.hint) : error;
  }
}

/** Matches a top-level key, and its value unless that continues on an indented line. */
const FIELD = /^([\w-]+)[ \t]*:(?:(.*)$(?!\n[ \t]+[^\s#]))?/gm;

/** Accepts keys in any letter case, and shell commands that are not valid YAML. Line numbers are kept. */
const asYaml = (frontMatter: string): string =>
  frontMatter.replace(
    FIELD,
    (_field, key: string, value = "") => `${key.toLowerCase()}: ${asValue(value.trim())}`,
  );

/** Quotes what YAML would reject or misread: `true`, `echo a: b`, `"./a b" -x`, `tr ' #' _`, `! grep x`. */
function asValue(written: string): string {
  const { errors, contents } = parseDocument(written, { logLevel: "error" });
  if (errors.length > 0 || contents?.tag || contents?.anchor) return JSON.stringify(written);
  if (contents === null || (isSeq(contents) && contents.flow)) return written;
  if (!isScalar(contents)) return JSON.stringify(written);
  if (contents.type !== "PLAIN" || contents.value === null) return written;
  // After a quote, only the shell can tell whether a # starts a comment.
  return JSON.stringify(/["']/.test(contents.source) ? written : contents.source);
}
