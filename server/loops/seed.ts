/** Gives a project its own copy of the library. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { z } from "zod";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { jsonIn } from "../support/json.js";
import { VERSION } from "../support/package.js";
import { isSystemFile } from "../support/paths.js";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { parseYaml, splitFrontMatter } from "../support/yaml.js";
import { headingFields, suitsSide } from "./definition.js";
import { type LibraryFiles, libraryDirOf, readSource, SHIPPED_LIBRARY } from "./library.js";
import type { SideName } from "./records.js";

/** Hidden files, Python's caches and unfinished merges are no part of a library. */
export const LIBRARY_PATH =
  /^(?!.*\/(\.|__pycache__\/)|.*\.conflict$)((loops|agents)\/[^/]+\.md|workflows\/[^/]+\.js|skills\/[^/]+\/.+)$/;

/** The project's side, and the library's files as they came: the common ancestor of a three-way update. */
const Baseline = z.object({
  /** `framework` in a folder that is neither a validator nor a worker yet. */
  side: headingFields.side,
  version: z.string(),
  /** The checkout of a shared library that updates come from, from the project's folder. */
  shared: z.string().optional(),
  files: z.record(z.string().regex(LIBRARY_PATH), z.string()),
});
export type Baseline = z.infer<typeof Baseline>;

const BASELINE_FILE = "library.json";

export function readBaseline(libraryDir: string): Baseline | undefined {
  const path = join(libraryDir, BASELINE_FILE);
  if (!existsSync(path)) return undefined;
  const parsed = Baseline.safeParse(jsonIn(readText(path)));
  if (parsed.success) return parsed.data;
  const hint = "Restore it from git or a backup. Updates are merged from what it holds.";
  throw new Refusal("bad_input", `${path} is damaged.`, hint);
}

export const writeBaseline = (libraryDir: string, baseline: Baseline): Promise<void> =>
  writeDurably(join(libraryDir, BASELINE_FILE), `${JSON.stringify(baseline, null, 2)}\n`);

/** Writes the side's files where none exists, and gives their paths. It can be run again. */
export async function seedLibrary(
  projectDir: string,
  side: SideName,
  from = SHIPPED_LIBRARY,
): Promise<string[]> {
  const dir = libraryDirOf(projectDir);
  const earlier = readBaseline(dir);
  if (earlier && !suitsSide(earlier, side)) {
    const message = `${projectDir} is a ${earlier.side}'s project, and a project keeps its side.`;
    throw new Refusal("wrong_state", message, `Give the ${side} a folder of its own.`);
  }

  const files = filesForSide(from, side);
  const absent = Object.entries(files).filter(([path]) => !existsSync(join(dir, path)));
  const modeOf = (path: string): number => statSync(join(from, path)).mode | 0o600;
  await Promise.all(absent.map(([path, text]) => writeDurably(join(dir, path), text, modeOf(path))));

  await writeBaseline(dir, {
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
    .filter((path) => LIBRARY_PATH.test(path) && !isSystemFile(basename(path)))
    .sort();

/** The loops, scripts, roles and skills of a library folder that belong to one side. A README belongs to none. */
export function filesForSide(dir: string, side: Baseline["side"]): LibraryFiles {
  const belongs = (path: string): boolean => {
    const head = join(dir, fileWithSide(path));
    const { yaml } = splitFrontMatter(existsSync(head) ? readSource(head) : "");
    return yaml !== "" && suitsSide(parseYaml(z.object({ side: headingFields.side }), yaml, head), side);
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
