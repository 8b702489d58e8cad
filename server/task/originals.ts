/** A grader and a harness run from their frozen copies, so an edit of the owner's original changes nothing. */
import { stat } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import { sha256OfFile } from "../support/digest.js";
import { isWithin } from "../support/paths.js";
import { truncate } from "../support/text.js";
import type { Project } from "./project.js";
import { scoreCommandOf } from "./settings/score.js";
import type { BenchmarkTerms } from "./sheet.js";

/** Where the sheet says that the hidden tests are: the public ones, then any file of private ones. */
export const testPaths = ({ tests, private: others }: BenchmarkTerms): string[] =>
  typeof others === "string" ? [tests, others] : [tests];

/** The files of a command grader and of a score's command, which share a folder. Null if there is neither. */
export function graderPaths(terms: BenchmarkTerms): string[] | null {
  const commands = [terms.grader, scoreCommandOf(terms)].filter((each) => typeof each === "object");
  return commands.length > 0 ? [...new Set(commands.flatMap(({ files }) => files))] : null;
}

export const programPaths = (terms: BenchmarkTerms): string[] =>
  [terms.reference ?? [], graderPaths(terms) ?? [], terms.runner?.files ?? []].flat();

/** Every file and folder of the owner's that no sandbox may see, as absolute paths. */
export const hiddenOriginals = (dir: string, terms: BenchmarkTerms): string[] =>
  [...testPaths(terms), ...programPaths(terms), terms.repository?.hidden ?? []]
    .flat()
    .map((path) => resolve(dir, path));

/** An original keeps its place relative to the sheet. One from outside the project keeps only its name. */
export const frozenNameOf = (dir: string, original: string): string =>
  isWithin(dir, original) ? relative(dir, original) : basename(original);

/** A sentence that names the originals which differ from their frozen copies, if any do. Deleting one is fine. */
export async function editedOriginals(project: Project): Promise<string | undefined> {
  const { dir, frozenDir, terms } = project;
  const { benchmark } = project.sheet;
  const copies = [
    ...(graderPaths(benchmark) ?? []).map((path) => [path, project.graderDir] as const),
    ...(benchmark.runner?.files ?? []).map((path) => [path, project.harnessDir] as const),
  ];
  const edited = new Set<string>();
  for (const [path, into] of copies) {
    const original = resolve(dir, path);
    const copy = join(into, frozenNameOf(dir, original));
    for (const [name, digest] of Object.entries(terms.files)) {
      const frozen = join(frozenDir, name);
      if (!isWithin(copy, frozen)) continue;
      const file = join(original, relative(copy, frozen));
      const isFile = (await stat(file).catch(() => undefined))?.isFile();
      if (isFile && (await sha256OfFile(file).catch(() => digest)) !== digest)
        edited.add(relative(dir, file));
    }
  }
  if (edited.size === 0) return undefined;
  return `Edits of ${truncate([...edited].join(", "), 300)} have no effect: the copies that \`holdout init\` froze are used.`;
}

export const EDITED_ORIGINALS_FIX = "Undo the edits, or run `holdout admin terms amend` to grade with them.";
