/** Three-way merges between a project's files and a library's, from the baseline that both once were. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileWithSide, isStale, type LibraryFiles, stamped } from "../loops/index.js";
import { repository } from "../support/git.js";
import { withTempDir } from "../support/paths.js";

export const CONFLICT_SUFFIX = ".conflict";

/** In the order that `git merge-file` takes them. */
const VERSIONS = ["project", "baseline", "library"] as const;

export type Versions = Record<(typeof VERSIONS)[number], LibraryFiles>;

/** Files that only make sense together: a definition and its script, or a skill's folder. */
export function groupsOf(paths: readonly string[]): string[][] {
  const sorted = [...new Set(paths)].sort();
  return [...new Set(sorted.map(fileWithSide))].map((head) =>
    sorted.filter((path) => fileWithSide(path) === head),
  );
}

export interface Merged {
  /** Without those that the merge removes. A conflict is marked in its file, as git marks one. */
  files: LibraryFiles;
  clean: boolean;
}

const isScript = (path: string): boolean => path.startsWith("workflows/");

/** Two edits to a definition would always clash in the script's stamp, so all versions get the same one. */
const unstamped = (path: string, text?: string): string | undefined =>
  text && isScript(path) ? stamped(text, "") : text;

/** A script that was stale stays so: a merge does not bring it in line. */
const lagsIn = (files: LibraryFiles, script: string): boolean =>
  files[script] !== undefined && isStale(files[script], files[fileWithSide(script)] ?? "");

export async function mergeGroup(paths: readonly string[], versions: Versions): Promise<Merged> {
  const merged: Merged = { files: {}, clean: true };
  for (const path of paths) {
    const { text, clean } = await mergeTexts(VERSIONS.map((name) => unstamped(path, versions[name][path])));
    merged.clean &&= clean;
    if (text === undefined) continue;
    const definition = merged.files[fileWithSide(path)] ?? "";
    merged.files[path] = isScript(path) && !lagsIn(versions.project, path) ? stamped(text, definition) : text;
  }
  return merged;
}

async function mergeTexts(texts: (string | undefined)[]): Promise<{ text?: string; clean: boolean }> {
  const [project, baseline, library] = texts;
  if (project === baseline) return { text: library, clean: true };
  if (library === baseline || library === project) return { text: project, clean: true };
  return withTempDir("library", async (dir) => {
    await Promise.all(VERSIONS.map((name, at) => writeFile(join(dir, name), texts[at] ?? "")));
    const { exitCode, stdout } = await repository(dir).tryRun(["merge-file", "-p", "--diff3", ...VERSIONS]);
    return { text: stdout, clean: exitCode === 0 };
  });
}
