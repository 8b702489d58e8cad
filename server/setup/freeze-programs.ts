/** Copies the owner's grader, harness or verifier, and reference, for `init` and for each amendment. */
import { createReadStream, existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { makeFolderDurably, writeDurably } from "../../benchmark-store/durable-file.js";
import { isFolder } from "../support/paths.js";
import { unreadable } from "../support/text.js";
import type { ProgramFiles } from "../task/layout.js";
import { frozenNameOf, graderPaths } from "../task/originals.js";
import type { Project } from "../task/project.js";
import type { BenchmarkTerms } from "../task/sheet.js";

/** An original that the owner has deleted since `last` was frozen is taken from there. */
export async function freezePrograms(
  into: ProgramFiles & { dir: string },
  terms: BenchmarkTerms,
  last?: Project,
): Promise<void> {
  const { dir } = into;
  const orFrozen = (original: string, frozen?: string): string =>
    frozen && !existsSync(original) && existsSync(frozen) ? frozen : original;

  async function copyBeside(paths: string[], folder: "graderDir" | "harnessDir"): Promise<void> {
    await makeFolderDurably(into[folder]);
    for (const original of paths.map((path) => resolve(dir, path))) {
      const name = frozenNameOf(dir, original);
      await copy(orFrozen(original, last && join(last[folder], name)), join(into[folder], name));
    }
  }

  const graderFiles = graderPaths(terms);
  if (graderFiles) await copyBeside(graderFiles, "graderDir");
  if (terms.runner) await copyBeside(terms.runner.files, "harnessDir");
  if (terms.verifier) await copy(orFrozen(resolve(dir, terms.tests), last?.harnessDir), into.harnessDir);
  if (!terms.reference) return;
  const frozen = last?.sheet.benchmark.reference === terms.reference ? last.referenceZip : undefined;
  await freezeReference(orFrozen(resolve(dir, terms.reference), frozen), into.referenceZip);
}

/** Links are followed, since what they name may be gone later. */
async function copy(from: string, to: string): Promise<void> {
  if (!isFolder(from)) {
    const { mode } = await stat(from).catch((error: unknown) => Promise.reject(unreadable(from, error)));
    return writeDurably(to, createReadStream(from), mode & 0o100 ? 0o755 : 0o644);
  }
  await makeFolderDurably(to);
  for (const name of await readdir(from)) {
    if (name !== ".git" && name !== ".holdout") await copy(join(from, name), join(to, name));
  }
}

async function freezeReference(path: string, zip: string): Promise<void> {
  if (!isFolder(path)) return copy(path, zip);
  const { packFolder } = await import("../deliverable/pack.js");
  await makeFolderDurably(dirname(zip));
  await packFolder(path, zip, { include: ["**"] });
  await copy(zip, zip); // written again, this time durably
}
