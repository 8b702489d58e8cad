/** A package's statement as a task's text, with the files that it needs as assets. */
import { copyFile, mkdir } from "node:fs/promises";
import { basename, join, parse } from "node:path";
import { isObject } from "../../../support/json.js";
import { isFolder } from "../../../support/paths.js";
import { readText } from "../../../support/text.js";
import { cannotImport } from "../source.js";
import { entriesOf, type ProblemPackage, withConstants } from "./package.js";

const ASSETS_DIR = "assets";
const STATEMENT = /^problem(?:\.(?<language>[\w-]+))?\.(?<format>md|tex|pdf)$/;
const FIGURE = /\.(png|jpe?g|svg|pdf)$/i;
/** In LaTeX, text that is taken as it is, an escaped character, or else a comment. */
const LITERAL_OR_COMMENT =
  /(\\begin\{(verbatim|lstlisting)\}[^]*?\\end\{\2\}|\\verb(.).*?\3|\\(?:url|href)\{[^}]*\}|\\.)|%.*/g;

/** The judges' comments were never shown to contestants, and may give the solution away. */
const fromLatex = (latex: string): string =>
  latex
    .replace(/\\begin\{comment\}[^]*?\\end\{comment\}/g, "")
    .replace(LITERAL_OR_COMMENT, "$1")
    .replace(/^\\problemname\{(.*)\}[ \t]*$/m, "# $1")
    .replace(/^\\(sub)?section\*?\{(.*)\}[ \t]*$/gm, (_, sub, title) => `${sub ? "###" : "##"} ${title}`);

/** English first, and then text before PDF. */
function pickStatement(names: string[]): string | undefined {
  function rank(name: string): number {
    const { language = "en", format } = STATEMENT.exec(name)?.groups ?? {};
    return (language === "en" ? 0 : 3) + ["md", "tex", "pdf"].indexOf(format as string);
  }
  return names.filter((name) => STATEMENT.test(name)).sort((a, b) => rank(a) - rank(b))[0];
}

/** A source or a credit is text, or lists and maps of it. */
export const asText = (value: unknown): string =>
  Array.isArray(value) || isObject(value)
    ? Object.values(value).map(asText).join(", ")
    : typeof value === "string"
      ? value
      : "";

function creditOf({ source, author, credits, license }: ProblemPackage["problem"]): string {
  const parts = { Source: asText(source), By: asText(credits ?? author), Licence: license };
  return Object.entries(parts)
    .flatMap(([label, text]) => (text ? `${label}: ${text}.` : []))
    .join(" ");
}

function dialoguesOf({ dir }: ProblemPackage): string[] {
  const folder = join(dir, "data", "sample");
  const names = entriesOf(dir, folder).filter((name) => name.endsWith(".interaction"));
  if (names.length === 0) return [];
  return [
    "## Sample dialogues\n\nYour program writes the lines after `>`, and reads those after `<`.",
    ...names.map((name) => `\`\`\`\n${readText(join(folder, name)).trim()}\n\`\`\``),
  ];
}

/** Copies the assets into `taskDir`, and gives their paths there. */
export async function readStatement(
  source: ProblemPackage,
  taskDir: string,
): Promise<{ text: string; assets: string[] }> {
  const { dir, problem } = source;
  const folders = ["statement", "problem_statement"].map((name) => join(dir, name));
  const folder = folders.find((each) => pickStatement(entriesOf(dir, each)));
  if (!folder) throw cannotImport("It has no statement, such as statement/problem.en.md.");
  const names = entriesOf(dir, folder);
  const name = pickStatement(names) as string;

  const written = name.endsWith(".pdf")
    ? `The statement is the asset ${name}.`
    : withConstants(readText(join(folder, name)).replaceAll("\r\n", "\n"), problem);
  const body = (name.endsWith(".tex") ? fromLatex(written) : written).trim().replace(/^# $/m, "");
  const titles = typeof problem.name === "string" ? { en: problem.name } : (problem.name ?? {});
  const title = /^# /m.test(body) ? "" : `# ${titles.en ?? Object.values(titles)[0] ?? basename(dir)}`;

  const isShown = (file: string): boolean => body.includes(file) || body.includes(`{${parse(file).name}}`);
  const attachments = join(dir, "attachments");
  const shown = [
    ...names.filter((file) => FIGURE.test(file) && isShown(file)).map((file) => join(folder, file)),
    ...entriesOf(dir, attachments).map((file) => join(attachments, file)),
  ].filter((path) => !isFolder(path));
  if (shown.length > 0) await mkdir(join(taskDir, ASSETS_DIR));
  for (const path of shown) await copyFile(path, join(taskDir, ASSETS_DIR, basename(path)));

  const parts = [title, body, ...dialoguesOf(source), creditOf(problem)];
  return {
    text: `${parts.filter(Boolean).join("\n\n").trim()}\n`,
    assets: [...new Set(shown.map((path) => `${ASSETS_DIR}/${basename(path)}`))],
  };
}
