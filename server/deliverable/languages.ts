/** How a program is built and run, going by the endings of its source files. */
import { extname } from "node:path";
import { shellWords } from "../sandbox/protocol.js";
import { javaClasses } from "./java.js";

export interface SourceFile {
  name: string;
  bytes: Buffer;
}

export interface Language {
  name: string;
  endings: string[];
  /** The program that must be installed, as a sandbox's `probe` names it. */
  needs: string;
  /** `sources` are the files in this language. An interpreter starts the first. */
  commands(sources: SourceFile[]): { install?: string; run: string };
}

const namesOf = (sources: SourceFile[]): string =>
  sources.map(({ name }) => (/^\w[\w.-]*$/.test(name) ? name : shellWords([`./${name}`]))).join(" ");

const interpreted = (name: string, endings: string[], needs: string): Language => ({
  name,
  endings,
  needs,
  commands: (sources) => ({ run: `${needs} ${namesOf(sources.slice(0, 1))}` }),
});

const compiled = (
  name: string,
  endings: string[],
  needs: string,
  argumentsFor: (sources: SourceFile[]) => string,
): Language => ({
  name,
  endings,
  needs,
  commands: (sources) => ({ install: `${needs} ${argumentsFor(sources)}`, run: "./main" }),
});

const JAVA: Language = {
  name: "Java",
  endings: [".java"],
  needs: "javac",
  commands(sources) {
    const main = sources.map(({ bytes }) => javaClasses(bytes.toString()).main).find(Boolean) ?? "Main";
    return {
      install: `javac -encoding UTF-8 -d classes ${namesOf(sources)}`,
      run: `java -Xss64m -XX:+UseSerialGC -cp classes ${shellWords([main])}`,
    };
  },
};

const SHELL = interpreted("shell", [".sh", ".bash"], "bash");

export const LANGUAGES: readonly Language[] = [
  interpreted("Python", [".py"], "python3"),
  compiled("C", [".c"], "cc", (all) => `-O2 -o main ${namesOf(all)} -lm`),
  compiled(
    "C++",
    [".cpp", ".cc", ".cxx", ".c++", ".C"],
    "c++",
    (all) => `-O2 -std=gnu++20 -o main ${namesOf(all)}`,
  ),
  JAVA,
  compiled("Go", [".go"], "go", (all) => `build -o main ${namesOf(all)}`),
  compiled("Rust", [".rs"], "rustc", (all) => `-O --edition 2021 -o main ${namesOf(all.slice(0, 1))}`),
  interpreted("JavaScript", [".js", ".mjs", ".cjs"], "node"),
  SHELL,
];

/** An ending counts in any letter case, but `.C` is C++. */
function endingOf(name: string): string {
  const ending = extname(name);
  return ending === ".C" ? ending : ending.toLowerCase();
}

export const languageOf = (name: string): Language | undefined =>
  LANGUAGES.find(({ endings }) => endings.includes(endingOf(name)));

/**
 * One file as a whole program. It gets a standard name, since its own may mean something to the tools, as
 * `random.py` and `a_test.go` do. What an editor added, and the tools would trip over, is taken out.
 */
export function asMainFile({ name, bytes }: SourceFile, language: Language): SourceFile {
  const text = bytes.toString("latin1").replace(/^\xEF\xBB\xBF/, "");
  const mended = Buffer.from(language === SHELL ? text.replaceAll("\r\n", "\n") : text, "latin1");
  const stem = language === JAVA ? (javaClasses(mended.toString()).public ?? "Main") : "main";
  return { name: stem + endingOf(name), bytes: mended };
}
