/**
 * The loops and roles of a `.claude/` folder at one moment. A run keeps this as its snapshot, so an
 * edit never reaches a run in flight. Files are parsed when first used: a broken one fails only the loops that use it.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, sha256 } from "../support/digest.js";
import { packagePath } from "../support/package.js";
import { didYouMean } from "../support/parse.js";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { builtInRole } from "./built-in-roles.js";
import { type Definition, parameterParser, parseDefinition } from "./definition.js";
import type { Fields } from "./records.js";
import { parseRole, type Role, roleOfBuiltIn } from "./role.js";

export const SHIPPED_LIBRARY = packagePath("server", "library");

let shipped: Library | undefined;
export const shippedLibrary = (): Library => (shipped ??= readLibrary(SHIPPED_LIBRARY));

export const libraryDirOf = (projectDir: string): string => join(projectDir, ".claude");

const PLACES = {
  loop: { folder: "loops", extension: ".md" },
  script: { folder: "workflows", extension: ".js" },
  role: { folder: "agents", extension: ".md" },
};
export type FileKind = keyof typeof PLACES;

export const pathOf = (kind: FileKind, name: string): string =>
  `${PLACES[kind].folder}/${name}${PLACES[kind].extension}`;

/** Text by path, such as `agents/inspector.md`. */
export type LibraryFiles = Record<string, string>;

export interface Library {
  files: LibraryFiles;
  /** `files` as the journal stores them. */
  snapshot: string;
  names(kind: FileKind): string[];
  /** This and the rest refuse a file that is missing or wrong. */
  text(kind: FileKind, name: string): string;
  definition(name: string): Definition;
  /** From its file, or else built in. */
  role(name: string): Role;
  hasRole(name: string): boolean;
  /** Checks a loop's parameters, and fills in their defaults. */
  params(loop: string, given: unknown): Fields;
}

/** Later folders lie over earlier ones. */
export const readLibrary = (...dirs: string[]): Library =>
  libraryOf(Object.assign({}, ...dirs.map(readFiles)) as LibraryFiles);

/** For commands that people run, in what may be the wrong folder. */
export function requireLibrary(dir: string): Library {
  const library = readLibrary(dir);
  if (library.names("loop").length > 0) return library;
  const message = `There are no loops in ${join(dir, "loops")}.`;
  throw new Refusal("not_found", message, "Run this in a project's folder.");
}

function readFiles(dir: string): LibraryFiles {
  const files: LibraryFiles = {};
  for (const { folder, extension } of Object.values(PLACES)) {
    const names = existsSync(join(dir, folder)) ? readdirSync(join(dir, folder)) : [];
    for (const name of names.filter((each) => each.endsWith(extension) && !each.startsWith("."))) {
      files[`${folder}/${name}`] = readSource(join(dir, folder, name));
    }
  }
  return files;
}

/** A checkout's line ends must change no digest. */
export const readSource = (path: string): string => readText(path).replace(/\r\n?/g, "\n");

export const libraryOf = (files: LibraryFiles): Library => libraryFromSnapshot(canonicalJson(files));

const MAX_KEPT = 8;
const kept = new Map<string, Library>();

export function libraryFromSnapshot(snapshot: string): Library {
  const digest = sha256(snapshot);
  const library = kept.get(digest) ?? createLibrary(snapshot);
  if (kept.size >= MAX_KEPT) kept.clear();
  kept.set(digest, library);
  return library;
}

function createLibrary(snapshot: string): Library {
  const files = JSON.parse(snapshot) as LibraryFiles;

  function names(kind: FileKind): string[] {
    const { folder, extension } = PLACES[kind];
    return Object.keys(files)
      .filter((path) => path.startsWith(`${folder}/`))
      .map((path) => path.slice(folder.length + 1, -extension.length));
  }

  function text(kind: FileKind, name: string): string {
    const found = files[pathOf(kind, name)];
    if (found !== undefined) return found;
    throw new Refusal("not_found", `There is no ${kind} "${name}".`, whereToFind(kind, name, names(kind)));
  }

  function parsed<File extends { name: string }>(
    kind: FileKind,
    parse: (text: string, file: string) => File,
  ) {
    return memoizeByName((name) => {
      const path = `.claude/${pathOf(kind, name)}`;
      const file = parse(text(kind, name), path);
      if (file.name === name) return file;
      throw new Refusal("bad_input", `${path} calls itself "${file.name}".`, `Write "name: ${name}".`);
    });
  }

  const definition = parsed("loop", parseDefinition);
  const parserOf = memoizeByName((loop) => parameterParser(loop, definition(loop).parameters));
  const params = (loop: string, given: unknown): Fields => parserOf(loop)(given);
  const roleFile = parsed("role", parseRole);
  const hasFile = (name: string): boolean => pathOf("role", name) in files;
  const role = memoizeByName((name) => {
    const declared = builtInRole(name);
    // Older projects hold a file for each built-in role, which may be out of date.
    return declared && (!hasFile(name) || roleFile(name).built_in)
      ? roleOfBuiltIn(name, declared)
      : roleFile(name);
  });
  const hasRole = (name: string): boolean => hasFile(name) || builtInRole(name) !== undefined;
  return { files, snapshot, names, text, definition, role, hasRole, params };
}

function whereToFind(kind: FileKind, name: string, present: string[]): string {
  const path = pathOf(kind, name);
  if (path in shippedLibrary().files)
    return `Holdout comes with one: run \`holdout library update\`, or copy ${join(SHIPPED_LIBRARY, path)}.`;
  return `${present.length > 0 ? `${didYouMean(name, present)} ` : ""}It belongs in .claude/${path}.`;
}

function memoizeByName<Value>(make: (name: string) => Value): (name: string) => Value {
  const made = new Map<string, Value>();
  return (name) => {
    if (!made.has(name)) made.set(name, make(name));
    return made.get(name) as Value;
  };
}
