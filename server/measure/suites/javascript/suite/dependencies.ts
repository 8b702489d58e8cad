/**
 * Finds the functions of dependencies on which a test may put a spy. Each must be guarded before that, so they are
 * found as the test's file imports them, by the names that its calls of `spyOn` and the like give.
 */
import fs from "node:fs";
import Module, { createRequire } from "node:module";
import { isReference } from "../bridge/built-ins.js";
import { EXPORTS } from "../bridge/stand-in.js";
import { functionsOf, guardFunction } from "./call-through.js";
import { isSpy } from "./callbacks.js";

const SPY_CALL = /\b(?:spyOn|spy|stub|replace|method)\(\s*[\w$]+\s*,\s*["'`](\w+)["'`]/g;

const { readFileSync, statSync } = fs;

export interface Dependency {
  name: string;
  holder: object;
  keys: string[];
  /** What each key held before any spy. */
  original: unknown[];
}

export const dependencies: Dependency[] = [];
const namesByFile = new Map<string, string[]>();

function namesSpiedIn(file: string): string[] {
  if (!namesByFile.has(file)) {
    // `createRequire` takes any path, so there may be no such file.
    const text = statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : "";
    namesByFile.set(
      file,
      [...text.matchAll(SPY_CALL)].map(([, name = ""]) => name),
    );
  }
  return namesByFile.get(file) ?? [];
}

const isInstalled = (file: string): boolean => file.includes("/node_modules/");

/** A dependency's file, or its name if it is only an ES module, which a runner may have compiled. */
function dependencyAt(specifier: string, from: string): string | undefined {
  try {
    const file = createRequire(from).resolve(specifier);
    return isInstalled(file) ? file : undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ERR_PACKAGE_PATH_NOT_EXPORTED" ? specifier : undefined;
  }
}

/** Call it when one of `importers` has been given `holder` for `specifier`. */
export function noteImport(importers: string[], specifier: string, holder: unknown): void {
  const [from] = importers;
  if (!from || isInstalled(from) || !isReference(holder)) return;
  const names = importers.flatMap(namesSpiedIn);
  const dependency = names.length > 0 && dependencyAt(specifier, from);
  if (!dependency) return;
  const name = dependency + EXPORTS;
  const keys = functionsOf(holder).filter(
    (key) => names.includes(key) && !isSpy(Reflect.get(holder, key)) && guardFunction(name, holder, key),
  );
  if (keys.length > 0)
    dependencies.push({ name, holder, keys, original: keys.map((key) => Reflect.get(holder, key)) });
}

/** For what Node.js itself loads. It does not say which ES module imports a dependency, so any test file may have. */
export function followImports(testFiles: () => string[]): void {
  const load = Reflect.get(Module, "_load");
  Reflect.set(Module, "_load", (...args: [specifier: string, parent?: Module | null]) => {
    const [specifier, parent] = args;
    const exports = Reflect.apply(load, Module, args);
    noteImport(parent?.filename ? [parent.filename] : testFiles(), specifier, exports);
    return exports;
  });
}
