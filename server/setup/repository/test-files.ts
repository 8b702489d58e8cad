/** The owner's further test files for a repository task, added later or kept for a final. Each file is one test. */
import { basename, dirname, join, resolve } from "node:path";
import { type Test, textValue } from "../../../benchmark-store/test.js";
import type { FreshTest } from "../../benchmark/types.js";
import { isToolFolder } from "../../deliverable/changes.js";
import { listTree } from "../../deliverable/tree.js";
import { tryAdded } from "../../measure/repository/added.js";
import { allEnded, type SuiteSetting } from "../../measure/repository/run.js";
import { isFolder, isSystemFile, isWithin } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import { readText } from "../../support/text.js";
import { type RepositoryTerms, takesTestFiles } from "../../task/settings/repository.js";
import type { SheetFile } from "../../task/sheet.js";
import type { BuiltTrees } from "./sort.js";
import type { RepositorySource } from "./source.js";

/** `path` is one file, or a folder of them. An empty file, such as `__init__.py`, holds no test. */
export async function readTestFiles(path: string): Promise<FreshTest[]> {
  const [dir, names] = isFolder(path)
    ? [path, await listTree(path, (name) => isToolFolder(name) || name === "node_modules")]
    : [dirname(path), [basename(path)]];
  return names
    .filter((name) => !name.endsWith("/") && !isSystemFile(basename(name)))
    .map((id) => ({ id, source: readText(join(dir, id)) }))
    .filter(({ source }) => source.trim() !== "")
    .map(({ id, source }) => ({ id, input: textValue(source) }));
}

interface Draft {
  layout: { dir: string };
  sheet: SheetFile;
  terms: RepositoryTerms;
  source: RepositorySource;
}

const unusable = (problem: string, hint: string): Refusal =>
  new Refusal("invalid", `benchmark.private: ${problem}.`, hint);

export async function readPrivateFiles({ layout, sheet, terms, source }: Draft): Promise<Test[] | undefined> {
  if (typeof sheet.benchmark.private !== "string") return undefined;
  const path = resolve(layout.dir, sheet.benchmark.private);
  if (!takesTestFiles(terms))
    throw unusable(
      "only a task with a fix, in Python or JavaScript, can have private tests",
      "Leave it out.",
    );
  if (isWithin(source.git.dir, path))
    throw unusable(`${path} is in the repository, which workers get`, "Move it into the task's folder.");
  const tests = await readTestFiles(path);
  if (tests.length === 0)
    throw unusable(`${path} holds no test file`, "Name a test file, or a folder of them.");
  return tests;
}

/** Each must pass on the fix, apart from the code, as an added file must. */
export async function recordPrivate(
  setting: SuiteSetting,
  { start, fix }: BuiltTrees,
  tests: Test[],
): Promise<Test[]> {
  return allEnded(
    tests.map(async (test) => {
      const answer = await tryAdded(setting, { start, fix: fix as string }, test);
      if ("fault" in answer)
        throw unusable(`${test.id} cannot be used: ${answer.fault}`, "Correct or remove that file.");
      return { ...test, ...answer };
    }),
  );
}
