/** Which of the repository's files an `sh` line runs, as opposed to those that it only reads. */
import { posix } from "node:path";
import { parse } from "shell-quote";
import { MAKEFILES, type ProjectFiles } from "./project.js";

const SHELL = /^(ba|da|z)?sh$/;
const INTERPRETER =
  /^((ba|da|z)?sh|node|deno|bun|tsx|python[\d.]*|ruby|perl|php|Rscript|julia|pytest|uv|go)$/;
/** Flags under which an interpreter only reads the files that follow. */
const READS_ONLY = /^(--check|-n|py_compile|compileall|vet|fmt|build)$/;
/** Flags that give an interpreter its program, so that any file after them is data. */
const INLINE_PROGRAM = /^(-[cepm]|--eval|--print)$/;
/** Words that may stand before a command's name. */
const PREFIX = /^(\w+=|(env|exec|time|timeout|nice|source|\.|if|then|do|!|\d+\w?)$)/;

/** The simple commands of an `sh` line, each as its words. A file on stdin is its last word. */
function commandsOf(line: string): string[][] {
  const start = () => ({ words: [] as string[], stdin: [] as string[] });
  let current = start();
  const commands = [current];
  const enclosing: typeof commands = [];
  let operator = "";
  // Braces are dropped because the parser throws on expansions that it does not know.
  for (const token of parse(line.replaceAll("\n", ";").replaceAll("${", "$"))) {
    const after = operator;
    operator = typeof token === "object" && "op" in token ? token.op : "";
    if (typeof token === "string") {
      if (after === "<") current.stdin.push(token);
      else if (!/^(>|<[<&])/.test(after)) current.words.push(token);
    } else if (operator === ")") current = enclosing.pop() ?? current;
    else if (/^([;&|]+|<?\()$/.test(operator)) {
      if (operator.endsWith("(")) enclosing.push(current);
      current = start();
      commands.push(current);
    }
  }
  return commands.map(({ words, stdin }) => [...words, ...stdin]);
}

/** Where `python -m NAME` looks first. A new file there would take the place of an installed module. */
function modulesOf(words: string[]): string[] {
  const path = words.includes("-m") && words[words.indexOf("-m") + 1]?.replaceAll(".", "/");
  return path ? [`${path}.py`, `${path}/__main__.py`] : [];
}

export function programsOf(line: string, project: ProjectFiles, startFolder = "."): string[] {
  const { files, scripts } = project;
  let folder = startFolder;
  const inFolder = (path: string): string => posix.join(folder, path);
  return commandsOf(line).flatMap((words) => {
    if (words[0] === "cd") folder = inFolder(words[1] ?? "");
    if (words.includes("make")) return MAKEFILES.map(inFolder);
    if (words.some((word) => /^(npm|pnpm|yarn)$/.test(word))) {
      const rest = Object.fromEntries(Object.entries(scripts).filter(([name]) => !words.includes(name)));
      const called = Object.entries(scripts).filter(([name]) => words.includes(name));
      const theirs = called.flatMap(([, script]) => programsOf(script, { ...project, scripts: rest }));
      return [inFolder("package.json"), ...theirs];
    }

    const name = inFolder(words.find((word) => !PREFIX.test(word)) ?? "");
    if (files.has(name)) return [name];
    const at = words.findIndex((word) => INTERPRETER.test(posix.basename(word)));
    if (at < 0) return [];
    const [interpreter = "", ...args] = words.slice(at);
    if (SHELL.test(posix.basename(interpreter)) && /^-\w*c$/.test(args[0] ?? ""))
      return programsOf(args[1] ?? "", project, folder);

    const isScript = (word: string): boolean => files.has(inFolder(word)) || /^\/.*\.\w+$/.test(word);
    const decisive = args.find(
      (word) => isScript(word) || INLINE_PROGRAM.test(word) || READS_ONLY.test(word),
    );
    if (decisive === "-m") {
      // These modules run the script that follows. Others, such as a linter, only read it.
      const runsScript = args.some((word) => /^(pytest|unittest|coverage|cProfile)$/.test(word));
      return [...modulesOf(args), ...(runsScript ? args.filter(isScript).slice(0, 1) : [])].map(inFolder);
    }
    return decisive && files.has(inFolder(decisive)) ? [inFolder(decisive)] : [];
  });
}
