/** What `init` freezes. The database holds it, and the benchmark's first commit vouches for it. */

import { cp, readdir, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Db } from "../support/database.js";
import { canonicalJson, sha256OfFile } from "../support/digest.js";
import { isObject } from "../support/json.js";
import { isWithin } from "../support/paths.js";
import { codeOf } from "../support/refusal.js";
import { revisionDirOf } from "./layout.js";
import { DEFAULT_TOLERANCE } from "./settings/grading.js";
import { SheetFile } from "./sheet.js";

export interface Terms {
  sheet: Pick<SheetFile, "budget" | "benchmark" | "limits">;
  /** Absent where there is no image. */
  runtime?: Pick<SheetFile["runtime"], "image" | "image_digest" | "image_hidden">;
  /** The SHA-256 of each file under `frozen/`, by path. */
  files: Record<string, string>;
  /** Where the hidden originals lay, relative to the project. */
  originals: string[];
  /** How many of the inputs that `init` froze end in a newline. Absent if they were not read from files. */
  final_newlines?: "all" | "some" | "none";
  /** How many private tests there are, if any. */
  private_tests?: number;
  /** Absent until the terms are amended. */
  revision?: number;
}

export const revisionOf = (terms: Terms): number => terms.revision ?? 1;

/** The terms in force. */
export const storedTerms = (db: Db): Terms =>
  JSON.parse(db.prepare("SELECT json FROM terms").pluck().get() as string) as Terms;

export const termsText = (terms: Terms): string => `${JSON.stringify(terms, null, 2)}\n`;

export interface Difference {
  field: string;
  frozen: unknown;
  written: unknown;
}

/** The frozen part of the sheet as this version reads it, with the keys that were added since. */
export function frozenSheet(
  { sheet: { budget, benchmark, limits } }: Terms,
  written: SheetFile,
): Terms["sheet"] {
  // Terms with no `match` hold the default tolerance as if the owner had set it. The sheet shows who did.
  const isUnset =
    !Object.hasOwn(benchmark, "match") &&
    benchmark.tolerance === DEFAULT_TOLERANCE &&
    written.benchmark.tolerance === null;
  return SheetFile.pick({ budget: true, benchmark: true, limits: true }).parse({
    budget,
    benchmark: isUnset ? { ...benchmark, tolerance: null } : benchmark,
    limits,
  });
}

export function differences(frozen: unknown, written: unknown, path: string[] = []): Difference[] {
  if (isObject(frozen) && isObject(written)) {
    return Object.keys({ ...frozen, ...written }).flatMap((key) =>
      differences(frozen[key], written[key], [...path, key]),
    );
  }
  return canonicalJson(frozen ?? null) === canonicalJson(written ?? null)
    ? []
    : [{ field: path.join("."), frozen, written }];
}

export async function digestFiles(dir: string, wanted = (_path: string) => true): Promise<Terms["files"]> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true }).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  });
  const digests: [string, string][] = [];
  for (const entry of entries.filter((entry) => !entry.isDirectory())) {
    const path = join(entry.parentPath, entry.name);
    if (wanted(path))
      digests.push([relative(dir, path), entry.isFile() ? await sha256OfFile(path) : "not a file"]);
  }
  return Object.fromEntries(digests);
}

/** The frozen files that were edited, removed or added. The next revision's folder is not in force, and may be on its way. */
export async function changedFiles(frozenDir: string, terms: Terms): Promise<string[]> {
  const { files } = terms;
  const next = revisionDirOf(frozenDir, revisionOf(terms) + 1);
  const found = await digestFiles(frozenDir, (path) => !isWithin(next, path));
  return Object.keys({ ...files, ...found }).filter((path) => found[path] !== files[path]);
}

/** Removes added files, and puts back those of which `spareDir` has a true copy. */
export async function putBackFiles(frozenDir: string, terms: Terms, spareDir?: string): Promise<void> {
  const spares = spareDir ? await digestFiles(spareDir) : {};
  for (const path of await changedFiles(frozenDir, terms)) {
    if (spares[path] !== terms.files[path] && path in terms.files) continue;
    await rm(join(frozenDir, path), { force: true });
    if (spareDir && path in terms.files)
      await cp(join(spareDir, path), join(frozenDir, path), { verbatimSymlinks: true });
  }
}
