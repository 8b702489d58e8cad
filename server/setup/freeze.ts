/** Copies into the state all that grading needs, so that the owner's originals may go. */

import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { makeFolderDurably, writeDurably } from "../../benchmark-store/durable-file.js";
import { encodeTest } from "../../benchmark-store/lines.js";
import { createStore } from "../../benchmark-store/store.js";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import { readTests } from "../benchmark/import/read-tests.js";
import type { Listeners } from "../benchmark/import/rows.js";
import { termsWarnings } from "../benchmark/test-warnings.js";
import { isFolder, isWithin } from "../support/paths.js";
import { type Layout } from "../task/layout.js";
import { isSuite } from "../task/settings/runner.js";
import { scoreCommandOf } from "../task/settings/score.js";
import type { SheetFile } from "../task/sheet.js";
import { digestFiles, type Terms, termsText } from "../task/terms.js";

/** Writes the frozen files and the first commit. */
export async function freeze(
  layout: Layout,
  sheet: SheetFile,
  time: string,
  env: NodeJS.ProcessEnv,
  listeners: Listeners,
  /** A repository's, which are frozen and sorted already. */
  suiteTests?: Test[],
): Promise<{ terms: Terms; commit: string }> {
  const { budget, benchmark, limits } = sheet;
  const { dir } = layout;
  const { runner } = benchmark;
  const commands = [benchmark.grader, scoreCommandOf(benchmark)].filter((each) => typeof each === "object");
  const graderFiles = [...new Set(commands.flatMap(({ files }) => files))];
  const sourceOf = (path: string) => ({
    file: resolve(dir, path),
    terms: benchmark,
    dir,
    outputMb: limits.output_mb,
    ...listeners,
  });
  for (const warning of termsWarnings(benchmark)) listeners.onWarning?.(warning);

  if (commands.length > 0) await copyBeside(dir, graderFiles, layout.graderDir);
  if (runner) await copyBeside(dir, runner.files, layout.harnessDir);
  if (benchmark.reference) await freezeReference(resolve(dir, benchmark.reference), layout.referenceZip);
  const examples: Test[] = [];
  if (benchmark.examples) {
    for await (const tests of readTests(sourceOf(benchmark.examples), { examples: true }))
      examples.push(...tests);
    await writeDurably(layout.examplesFile, examples.map(encodeTest).join(""));
  }
  if (benchmark.inputs === "public") {
    const { freezeInputs } = await import("./public-inputs.js");
    const quietly = { ...sourceOf(benchmark.tests), onNote: undefined, onWarning: undefined };
    await freezeInputs(layout, benchmark, readTests(quietly), listeners);
  }

  const originals = new Set(
    [
      benchmark.tests,
      benchmark.reference ?? [],
      benchmark.repository?.hidden ?? [],
      graderFiles,
      runner?.files ?? [],
    ]
      .flat()
      .map((path) => resolve(dir, path)),
  );
  const files = await digestFiles(layout.frozenDir);
  let finalNewlines: Terms["final_newlines"];
  const onTest = ({ input }: Test): void => {
    const found = endsInNewline(input) ? "all" : "none";
    finalNewlines = (finalNewlines ?? found) === found ? found : "some";
  };
  const { image, image_digest, image_hidden } = sheet.runtime;
  const terms = (): Terms => ({
    sheet: { budget, benchmark, limits },
    runtime: image ? { image, image_digest, image_hidden } : undefined,
    files,
    originals: [...originals].map((path) => relative(dir, path)),
    final_newlines: finalNewlines,
  });
  const onFile = (path: string): void => {
    if (!isWithin(dir, path)) originals.add(dirname(path));
  };
  const tests = suiteTests
    ? [suiteTests]
    : runner && isSuite(benchmark)
      ? (await import("./suite-tests.js")).suiteTests(layout, sheet, runner, env)
      : readTests({ ...sourceOf(benchmark.tests), onFile, onTest, examples });
  const { source, revision, split } = benchmark;
  const { snapshot } = await createStore(
    { gitdir: layout.benchmarkDir, mismatch: (reason) => new Error(reason) },
    {
      created_at: time,
      problem: "The owner's tests",
      method: ["Imported", [source, revision, split].filter(Boolean).join(", ")]
        .filter(Boolean)
        .join(" from "),
      labelled_by: "owner",
    },
    tests,
    () => termsText(terms()),
  );
  return { terms: terms(), commit: snapshot.commit };
}

const endsInNewline = (input: Value): boolean =>
  typeof input === "string" ? input.endsWith('\\n"') && valueText(input).endsWith("\n") : input.at(-1) === 10;

/** Each path keeps its place relative to the sheet. One from outside the project keeps only its name. */
async function copyBeside(dir: string, paths: string[], into: string): Promise<void> {
  await makeFolderDurably(into);
  for (const path of paths.map((path) => resolve(dir, path))) {
    await copy(path, join(into, isWithin(dir, path) ? relative(dir, path) : basename(path)));
  }
}

/** Links are followed, since what they name may be gone later. */
async function copy(from: string, to: string): Promise<void> {
  if (!isFolder(from))
    return writeDurably(to, createReadStream(from), (await stat(from)).mode & 0o100 ? 0o755 : 0o644);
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
