/** Gives a project its own copy of the library. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { z } from "zod";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { VERSION } from "../support/package.js";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { headingFields, suitsSide } from "./definition.js";
import { type LibraryFiles, libraryDirOf, readSource, SHIPPED_LIBRARY } from "./library.js";
import type { SideName } from "./records.js";

/** The project's side, and the library's files as they came: the common ancestor of a three-way update. */
export interface Baseline {
  /** `framework` in a folder that is neither a validator nor a worker yet. */
  side: SideName | "framework";
  version: string;
  /** The checkout of a shared library that updates come from, from the project's folder. */
  shared?: string;
  files: LibraryFiles;
}

export const baselinePath = (projectDir: string): string => join(libraryDirOf(projectDir), "library.json");

export function readBaseline(projectDir: string): Baseline | undefined {
  const path = baselinePath(projectDir);
  return existsSync(path) ? (JSON.parse(readText(path)) as Baseline) : undefined;
}

export const writeBaseline = (projectDir: string, baseline: Baseline): Promise<void> =>
  writeDurably(baselinePath(projectDir), `${JSON.stringify(baseline, null, 2)}\n`);

/** Writes the side's files where none exists, and gives their paths. It can be run again. */
export async function seedLibrary(
  projectDir: string,
  side: SideName,
  from = SHIPPED_LIBRARY,
): Promise<string[]> {
  const earlier = readBaseline(projectDir);
  if (earlier && !suitsSide(earlier, side)) {
    const message = `${projectDir} is a ${earlier.side}'s project, and a project keeps its side.`;
    throw new Refusal("wrong_state", message, `Give the ${side} a folder of its own.`);
  }

  const files = filesForSide(from, side);
  const target = (path: string): string => join(libraryDirOf(projectDir), path);
  const absent = Object.entries(files).filter(([path]) => !existsSync(target(path)));
  const modeOf = (path: string): number => statSync(join(from, path)).mode | 0o600;
  await Promise.all(absent.map(([path, text]) => writeDurably(target(path), text, modeOf(path))));

  await writeBaseline(projectDir, {
    ...earlier,
    side,
    version: VERSION,
    files: { ...files, ...earlier?.files, ...Object.fromEntries(absent) },
  });
  return absent.map(([path]) => path);
}

export const libraryPaths = (dir: string): string[] =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(dir, join(entry.parentPath, entry.name)).replaceAll("\\", "/"))
    .filter((path) => /^(loops|workflows|agents|skills)\//.test(path))
    .sort();

/** The loops, scripts, roles and skills of a library folder that belong to one side. */
export function filesForSide(dir: string, side: Baseline["side"]): LibraryFiles {
  const belongs = (path: string): boolean => {
    const head = join(dir, fileWithSide(path));
    const { yaml } = splitFrontMatter(readSource(head));
    return suitsSide(parseYaml(z.object({ side: headingFields.side }), yaml, head), side);
  };
  return Object.fromEntries(
    libraryPaths(dir)
      .filter(belongs)
      .map((path) => [path, readSource(join(dir, path))]),
  );
}

/** A script has its definition's side, and a skill's files have that of its `SKILL.md`. */
export const fileWithSide = (path: string): string =>
  path.replace(/^workflows\/(.*)\.js$/, "loops/$1.md").replace(/^(skills\/[^/]+)\/.*/, "$1/SKILL.md");
