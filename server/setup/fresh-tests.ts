/** Reads a file of the owner's further tests, just as `init` read the first. */
import { basename, resolve } from "node:path";
import { readTests } from "../benchmark/import/read-tests.js";
import type { FreshTest } from "../benchmark/types.js";
import { isWithin } from "../support/paths.js";
import { Refusal } from "../support/refusal.js";
import { hasFixedTests } from "../task/kind.js";
import type { Project } from "../task/project.js";
import { readTestFiles } from "./repository/test-files.js";

export async function readFreshTests({ dir, sheet, hiddenPaths }: Project, path: string) {
  const { benchmark: terms, limits, runtime } = sheet;
  const file = resolve(dir, path);
  if (hasFixedTests(terms)) {
    throw new Refusal(
      "wrong_state",
      "This task's tests are a suite, so it takes no file of inputs and answers.",
      "For other tests, start a new project.",
    );
  }
  const isMounted = runtime.mounts.some((mount) => isWithin(resolve(dir, mount), file));
  if (isMounted && !hiddenPaths.some((hidden) => isWithin(hidden, file))) {
    throw new Refusal(
      "bad_input",
      `${file} lies under runtime.mounts, where every deliverable can read it.`,
      "Move it into the project's folder.",
    );
  }
  const method = `Imported from ${basename(file)}`;
  if (terms.repository) return { tests: await readTestFiles(file), warnings: [], notes: [], method };
  const [tests, warnings, notes]: [FreshTest[], string[], string[]] = [[], [], []];
  if (terms.inputs === "public")
    warnings.push(
      "Workers do not get these inputs, so only a program can pass them, and no file of predictions.",
    );
  const onWarning = (warning: string): void => void warnings.push(warning);
  const onNote = (note: string): void => void notes.push(note);
  for await (const group of readTests({ file, terms, dir, outputMb: limits.output_mb, onWarning, onNote }))
    for (const test of group) tests.push({ ...test, derived_from: undefined });
  return { tests, warnings, notes, method };
}
