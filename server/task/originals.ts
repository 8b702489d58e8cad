/** A grader and a harness run from their frozen copies, so an edit of the owner's original changes nothing. */
import { stat } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import { sha256OfFile } from "../support/digest.js";
import { isWithin } from "../support/paths.js";
import { truncate } from "../support/text.js";
import type { Project } from "./project.js";

/** A sentence that names the originals which differ from their frozen copies, if any do. Deleting one is fine. */
export async function editedOriginals(project: Project): Promise<string | undefined> {
  const { dir, frozenDir, terms } = project;
  const { grader, runner } = project.sheet.benchmark;
  const copies = [
    ...(typeof grader === "string" ? [] : grader.files).map((path) => [path, project.graderDir] as const),
    ...(runner?.files ?? []).map((path) => [path, project.harnessDir] as const),
  ];
  const edited = new Set<string>();
  for (const [path, into] of copies) {
    const original = resolve(dir, path);
    const copy = join(into, isWithin(dir, original) ? relative(dir, original) : basename(original));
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

export const EDITED_ORIGINALS_FIX = "Undo the edits, or start a new project to grade with them.";
