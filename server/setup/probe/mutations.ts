/**
 * Small changes to one line of source, each of which is likely to be a bug. They are found by patterns,
 * outside comments and strings, so that one table serves many languages. A change that makes nonsense
 * only fails to build.
 */
import type { Mutation } from "./findings.js";

type Rule = [pattern: RegExp, replace: (found: string) => string];

const swaps = (pattern: RegExp, pairs: Record<string, string>): Rule => {
  const back = Object.fromEntries(Object.entries(pairs).map(([from, to]) => [to, from]));
  return [pattern, (found) => pairs[found] ?? back[found] ?? found];
};

const NUMBER: Rule = [/(?<![\w.$&])(0|[1-9]\d{0,8})(?![\w.>])/g, (found) => String(Number(found) + 1)];
const LOGIC = swaps(/&&|\|\|/g, { "&&": "||" });
const BOUNDS = { "<": "<=", ">": ">=" };

const COMMON: Rule[] = [
  swaps(/(?<![=!<>])[=!]==?(?!=)/g, { "==": "!=", "===": "!==" }),
  swaps(/(?<=[\w)\]"'] ?)[<>]=(?!=)|(?<= )[<>](?= )/g, BOUNDS),
  swaps(/(?<=[\w)\]"'] ?)(?<!\de)[+-](?==| ?[\w("'])/g, { "+": "-" }),
  [/(?<=[\w)\]])( [*/%] |[*/%](?=[\w(]))/g, (found) => found.replace(/\S/, "+")],
  swaps(/\b([Tt]rue|[Ff]alse)\b/g, { true: "false", True: "False" }),
  swaps(/\b(min|max|floor|ceil)(?=\()/g, { min: "max", floor: "ceil" }),
  NUMBER,
];

/** Where `a<b` cannot be a generic type. */
const TIGHT_BOUND = swaps(/(?<=[\w)\]])[<>](?=[\w(])/g, BOUNDS);

/** A whole line that changes a variable or makes a call. */
const STATEMENT =
  /(?<=^\s*)(?!return\b|if\b|while\b|for\b)\w[\w.[\]]*( [-+*]?= .*[\w)\]"']|\(.*\));?(?=\s*$)/g;

const WITH_BRACES: Rule[] = [
  ...COMMON,
  LOGIC,
  [/(?<=[\s(])!(?=[\w(])/g, () => ""],
  [/\bif ?\(/g, () => "if (false && "],
  [STATEMENT, () => ";"],
];

const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const SLASH_COMMENT = String.raw`//.*|/\*[^]*?\*/`;
const REGEX_LITERAL = String.raw`(?<=[=(,:!&|?]\s*)/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+/`;
const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "gm");

const SYNTAXES: { ending: RegExp; notCode: RegExp; rules: Rule[] }[] = [
  {
    ending: /\.py$/,
    notCode: anyOf("#.*", `"""[^]*?"""`, "'''[^]*?'''", QUOTED),
    rules: [
      ...COMMON,
      TIGHT_BOUND,
      swaps(/\b(and|or)\b/g, { and: "or" }),
      [/\bnot /g, () => ""],
      [/(?<=^\s*(el)?if ).*(?=:\s*$)/g, () => "False"],
      [STATEMENT, () => "pass"],
    ],
  },
  {
    ending: /(?<!\.d|\.min)\.[cm]?[jt]sx?$/,
    notCode: anyOf("^#!.*", SLASH_COMMENT, QUOTED, "`(?:\\\\[^]|[^`\\\\])*`", REGEX_LITERAL),
    rules: [...WITH_BRACES, TIGHT_BOUND],
  },
  {
    ending: /\.(c|h|cc|cpp|cxx|hpp|java|kt|cs|go|rs|swift)$/i,
    notCode: anyOf("^[ \\t]*#.*", SLASH_COMMENT, QUOTED, "`[^`]*`"),
    rules: WITH_BRACES,
  },
  {
    ending: /\.(ba)?sh$/,
    notCode: anyOf("(?<!\\S)#.*", "'[^']*'"),
    rules: [
      swaps(/(?<= )-(eq|ne|lt|le|gt|ge)(?= )/g, { "-eq": "-ne", "-lt": "-le", "-gt": "-ge" }),
      swaps(/(?<= )[+-](?= )/g, { "+": "-" }),
      LOGIC,
      NUMBER,
    ],
  },
];

/** A longer line is data, or was made by a tool. */
const MAX_LINE_CHARACTERS = 400;

export const canMutate = (file: string): boolean => SYNTAXES.some(({ ending }) => ending.test(file));

/** Keeps every character's place. A string keeps its quotes, so that it still reads as a value. */
function blank(text: string): string {
  const spaces = text.replace(/[^\n]/g, " ");
  return /^["'`]/.test(text) ? `"${spaces.slice(2)}"` : spaces;
}

export function mutationsOf(file: string, source: string): Mutation[] {
  const syntax = SYNTAXES.find(({ ending }) => ending.test(file));
  if (!syntax) return [];
  const codeLines = source.replace(syntax.notCode, blank).split("\n");
  return source.split(/\r?\n/).flatMap((before, at) => {
    const code = before.length > MAX_LINE_CHARACTERS ? "" : (codeLines[at] ?? "");
    const changed = syntax.rules.flatMap(([pattern, replace]) =>
      [...code.matchAll(pattern)].map(
        ({ 0: found, index }) => before.slice(0, index) + replace(found) + before.slice(index + found.length),
      ),
    );
    return [...new Set(changed)]
      .filter((after) => after !== before)
      .map((after) => ({ file, line: at + 1, before, after }));
  });
}

export const mutate = (source: string, { line, before, after }: Mutation): string =>
  source
    .split("\n")
    .map((text, at) => (at + 1 === line ? after + text.slice(before.length) : text))
    .join("\n");
