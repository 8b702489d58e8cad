/** A package's programs: its output validator and its solutions. Each is one file, or a folder. */
import { readFileSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { asMainFile, languageOf, type SourceFile } from "../../../deliverable/languages.js";
import { packProgram } from "../../../deliverable/pack.js";
import type { Commands, Deliverable } from "../../../measure/types.js";
import { sha256OfFile } from "../../../support/digest.js";
import { isFolder } from "../../../support/paths.js";
import { entriesOf, type ProblemPackage, withConstants } from "./package.js";

export interface PackageProgram {
  files: SourceFile[];
  commands: Commands;
  /** The compiler or interpreter, if it has no scripts of its own. */
  needs?: string;
}

/** Undefined if its language is not known. */
export function readProgram({ dir, problem }: ProblemPackage, path: string): PackageProgram | undefined {
  function filesAt(at: string, name: string): SourceFile[] {
    if (isFolder(at))
      return entriesOf(dir, at).flatMap((entry) => filesAt(join(at, entry), posix.join(name, entry)));
    return [{ name, bytes: Buffer.from(withConstants(readFileSync(at, "latin1"), problem), "latin1") }];
  }

  const found = filesAt(path, isFolder(path) ? "" : basename(path));
  const has = (wanted: string): boolean => found.some(({ name }) => name === wanted);
  if (has("build") || has("run"))
    return { files: found, commands: { ...(has("build") && { install: "./build" }), run: "./run" } };

  const language = found.map(({ name }) => languageOf(name)).find(Boolean);
  if (!language) return undefined;
  const files = found.length === 1 ? found.map((file) => asMainFile(file, language)) : found;
  const isMain = ({ name }: SourceFile): number => Number(/^(__main__|main)\./i.test(name));
  const sources = files
    .filter(({ name }) => languageOf(name) === language)
    .sort((a, b) => isMain(b) - isMain(a));
  return { files, commands: language.commands(sources), needs: language.needs };
}

export async function asDeliverable({ files, commands }: PackageProgram, zip: string): Promise<Deliverable> {
  await packProgram(files, commands, zip);
  return { zip, sha256: await sha256OfFile(zip) };
}
