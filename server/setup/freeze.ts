/** Copies into the state all that grading needs, so that the owner's originals may go. */
import { dirname, relative, resolve } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { encodeTest } from "../../benchmark-store/lines.js";
import { createStore } from "../../benchmark-store/store.js";
import { type Test, type Value, valueText } from "../../benchmark-store/test.js";
import { readTests } from "../benchmark/import/read-tests.js";
import type { Listeners } from "../benchmark/import/rows.js";
import { termsWarnings } from "../benchmark/test-warnings.js";
import { isWithin } from "../support/paths.js";
import { isSuite } from "../task/kind.js";
import { type Layout } from "../task/layout.js";
import { hiddenOriginals, testPaths } from "../task/originals.js";
import type { SheetFile } from "../task/sheet.js";
import { digestFiles, type Terms, termsText } from "../task/terms.js";
import { freezePrograms } from "./freeze-programs.js";
import { withoutPrivate } from "./private-tests.js";

/** Writes the frozen files and the first commit. */
export async function freeze(
  layout: Layout,
  sheet: SheetFile,
  time: string,
  env: NodeJS.ProcessEnv,
  listeners: Listeners,
  /** A repository's or a verifier's, whose files are frozen already. */
  suite?: { tests: Test[]; privateTests?: number },
): Promise<{ terms: Terms; commit: string }> {
  const { budget, benchmark, limits } = sheet;
  const { dir } = layout;

  const sourceOf = (path: string) => ({
    file: resolve(dir, path),
    terms: benchmark,
    dir,
    outputMb: limits.output_mb,
    ...listeners,
  });
  for (const warning of termsWarnings(benchmark)) listeners.onWarning?.(warning);

  await freezePrograms(layout, benchmark);
  const examples: Test[] = [];
  if (benchmark.examples) {
    for await (const tests of readTests(sourceOf(benchmark.examples), { examples: true }))
      examples.push(...tests);
    await writeDurably(layout.examplesFile, examples.map(encodeTest).join(""));
  }
  if (benchmark.inputs === "public") {
    const { freezeInputs } = await import("./public-inputs.js");
    // Private inputs go out mixed with the others, so that one file of predictions covers both.
    async function* allTests(): AsyncGenerator<Test[]> {
      for (const path of testPaths(benchmark))
        yield* readTests({
          ...sourceOf(path),
          onNote: undefined,
          onWarning: undefined,
          onProgress: undefined,
        });
    }
    await freezeInputs(layout, benchmark, allTests(), listeners);
  }

  const originals = new Set(hiddenOriginals(dir, benchmark));
  let files = await digestFiles(layout.frozenDir);
  let privateTests = suite?.privateTests;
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
    private_tests: privateTests,
  });
  const onFile = (path: string): void => {
    if (!isWithin(dir, path)) originals.add(dirname(path));
  };
  const read = (path: string) => readTests({ ...sourceOf(path), onFile, onTest, examples });
  async function onFrozen(count: number): Promise<void> {
    privateTests = count;
    files = await digestFiles(layout.frozenDir);
  }
  const dividing = { layout, terms: benchmark, read, onFrozen, onWarning: listeners.onWarning };
  const tests = suite
    ? [suite.tests]
    : isSuite(benchmark)
      ? (await import("./suite-tests.js")).suiteTests(layout, sheet, env)
      : benchmark.private === null
        ? read(benchmark.tests)
        : withoutPrivate(read(benchmark.tests), dividing);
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
