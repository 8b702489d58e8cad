/** Tests that were written first, before any fix. */
import { realpathSync } from "node:fs";
import { basename, dirname, extname, join, posix, relative, resolve } from "node:path";
import { isToolFolder } from "../../deliverable/changes.js";
import { listTree } from "../../deliverable/tree.js";
import { isFolder, isSystemFile, isWithin } from "../../support/paths.js";
import type { RepositorySettings } from "../../task/settings/repository.js";
import type { RepositorySource } from "./source.js";

/** From each file's path in the repository, to where the owner has it. */
export type HiddenFiles = Map<string, string>;

const TEST_FOLDERS = ["tests", "test", "__tests__", "spec"];

/**
 * Files inside the repository keep their place. A folder from elsewhere is laid over the package if it
 * has a folder of the package's, such as `tests/`, or holds Go's tests, and otherwise goes where the package keeps its tests.
 */
export async function placeHidden(
  source: RepositorySource,
  committed: string[],
  dir: string,
  { hidden, directory = source.named }: RepositorySettings,
): Promise<HiddenFiles> {
  if (hidden === null) return new Map();
  const isWhole = isFolder(resolve(dir, hidden));
  const given = realpathSync(resolve(dir, hidden));
  const from = isWhole ? given : dirname(given);
  const listed = isWhole
    ? await listTree(from, (name) => isToolFolder(name) || name === "node_modules")
    : [basename(given)];
  const paths = listed.filter((path) => !path.endsWith("/") && !isSystemFile(basename(path)));

  const has = (folder: string): boolean =>
    committed.some((path) => path.startsWith(`${posix.join(directory, folder)}/`));
  const mirrors = paths.some(
    (path) => path.includes("/") && [...TEST_FOLDERS, "src"].includes(path.split("/")[0] as string),
  );
  const usual = paths.some((path) => /\.(py|rs)$/.test(path)) ? "tests" : "test";
  const testFolder =
    TEST_FOLDERS.find(has) ?? (isWhole && TEST_FOLDERS.includes(basename(given)) ? basename(given) : usual);
  const isGo = paths.some((path) => path.endsWith("_test.go"));
  const place = isWithin(source.git.dir, from)
    ? relative(source.git.dir, from)
    : posix.join(directory, mirrors || isGo ? "." : testFolder);
  return new Map(paths.map((path) => [posix.join(place, path), join(from, path)]));
}

const DECLARATIONS: Record<string, RegExp> = {
  ".py": /^\s*(?:async )?def (test\w*)/gm,
  ".go": /^func (Test\w*)\(\w+ \*testing\.T\)/gm,
  ".rs": /^\s*#\[(?:\w+::)?test\]\s*(?:#\[should_panic.*\s*)?(?:async )?fn (\w+)/gm,
  ".java": /@Test\s+(?:public )?void (\w+)/g,
};

/** The tests that a file declares, for one that cannot be loaded until the feature exists. */
export function declaredTests(file: string, text: string): string[] {
  const pattern =
    DECLARATIONS[extname(file)] ?? /^\s*(?:it|test)\(\s*(?:"([^"\\]+)"|'([^'\\]+)'|`([^`\\$]+)`)/gm;
  const names = new Set([...text.matchAll(pattern)].map((match) => match.slice(1).find(Boolean)));
  return (names.size > 0 ? [...names] : [""]).map((name) => `${file}::${name}`);
}
