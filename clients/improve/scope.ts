/**
 * What an attempt may change. A broad glob such as `**` must not hand over the means by which the
 * attempt is judged, so those are protected unless `editable` asks for them in so many words.
 */
import { posix } from "node:path";
import picomatch from "picomatch";
import { parse } from "shell-quote";
import { MAKEFILES, type Project } from "./project.js";
import { SETTINGS_FILE, type Settings } from "./settings.js";

export interface Scope {
  allows(path: string): boolean;
  isCompanion(path: string): boolean;
  /** Files that the patterns match, and that are protected all the same. */
  protectedFiles: string[];
}

/** The word before a script: an interpreter, or the `run` of `uv run` and `go run`. */
const INTERPRETER =
  /^((ba|da|z)?sh|source|\.|node|deno|bun|tsx|python[\d.]*|ruby|perl|php|Rscript|julia|pytest|run)$/;
/** Flags under which an interpreter only reads the file that follows. */
const READS_ONLY = /^(--check|-n|py_compile|compileall)$/;
const TEST_FILE = /(^|\/)((tests?|__tests__|spec)\/|test_[^/]*$)|[._](test|spec)\.\w+$/;
/** Test runners load these unasked, so a new one changes the checks too. */
const TEST_SETUP = /(^|\/)(conftest\.py|pytest\.ini|sitecustomize\.py|\.npmrc|(jest|vitest)\.config\.\w+)$/;

function matcher(patterns: readonly string[]): (path: string) => boolean {
  const anyOf = (given: string[]): ((path: string) => boolean) => {
    const globs = picomatch(
      given.flatMap((each) => (each === "." ? "**" : [each, `${each}/**`])),
      { dot: true },
    );
    return (path) => given.includes(path) || globs(path);
  };
  const wanted = anyOf(patterns.filter((each) => !each.startsWith("!")));
  const unwanted = anyOf(patterns.filter((each) => each.startsWith("!")).map((each) => each.slice(1)));
  return (path) => wanted(path) && !unwanted(path);
}

/** The simple commands of an `sh` line, each as its words. */
function commandsOf(line: string): string[][] {
  const commands: string[][] = [[]];
  // Braces are dropped because the parser throws on expansions that it does not know.
  for (const token of parse(line.replaceAll("\n", ";").replaceAll("${", "$"))) {
    if (typeof token === "string") commands.at(-1)?.push(token);
    else commands.push([]);
  }
  return commands;
}

/** Where `python -m NAME` looks first. A new file there would take the place of an installed module. */
function modulesOf(words: string[]): string[] {
  const path = words.includes("-m") && words[words.indexOf("-m") + 1]?.replaceAll(".", "/");
  return path ? [`${path}.py`, `${path}/__main__.py`] : [];
}

/** The repository's files that `line` runs as programs, as opposed to those that it only names. */
function programsOf(line: string, { files, scripts }: Project): string[] {
  let folder = ".";
  return commandsOf(line).flatMap((words) => {
    if (words[0] === "cd") folder = posix.join(folder, words[1] ?? "");
    if (words.includes("make")) return MAKEFILES.map((name) => posix.join(folder, name));
    if (words.some((word) => /^(npm|pnpm|yarn)$/.test(word))) {
      const rest = Object.fromEntries(Object.entries(scripts).filter(([name]) => !words.includes(name)));
      const called = Object.entries(scripts).filter(([name]) => words.includes(name));
      const theirs = called.flatMap(([, script]) =>
        programsOf(script, { files, scripts: rest, makefile: "" }),
      );
      return [posix.join(folder, "package.json"), ...theirs];
    }
    if (words.some((word) => READS_ONLY.test(word))) return [];

    const interpreter = words.findIndex((word) => INTERPRETER.test(posix.basename(word)));
    const first = words
      .filter((word) => !/^(\w+=|(env|exec|time|timeout|nice|\d+\w?)$)/.test(word))
      .slice(0, 1);
    const candidates = interpreter < 0 ? first : [...first, ...words.slice(interpreter + 1)];
    const script = candidates.map((word) => posix.join(folder, word)).find((path) => files.has(path));
    const modules = interpreter < 0 ? [] : modulesOf(words.slice(interpreter));
    return [...modules.map((path) => posix.join(folder, path)), ...(script ? [script] : [])];
  });
}

export function scopeOf(
  settings: Settings,
  checks: readonly string[],
  project: Project,
  judge?: string,
): Scope {
  const patterns = [...settings.editable, ...settings.companion_editable];
  const matches = matcher(patterns);
  const asksForTests = matcher(patterns.filter((each) => /test|spec/.test(each)));
  const asksForRoles = matcher(patterns.filter((each) => each.includes(".claude")));
  const judging = [...checks, settings.metric?.command ?? judge ?? ""];
  const programs = new Set(judging.flatMap((line) => programsOf(line, project)));

  const isTest = (path: string): boolean =>
    TEST_SETUP.test(path) || (project.files.has(path) && TEST_FILE.test(path));
  const isProtected = (path: string): boolean =>
    path === SETTINGS_FILE ||
    (path.split("/")[0] === ".claude" && !asksForRoles(path)) ||
    (programs.has(path) && !patterns.includes(path)) ||
    (checks.length > 0 && isTest(path) && !asksForTests(path) && !patterns.includes(path));

  return {
    allows: (path) => matches(path) && !isProtected(path),
    isCompanion: matcher(settings.companion_editable),
    protectedFiles: [...project.files].filter((path) => isProtected(path) && matches(path)),
  };
}
