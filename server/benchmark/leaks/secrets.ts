/** What is hidden and what is public: the one list that every search for hidden text goes by. */
import { readdir, readFile, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { z } from "zod";
import { testName } from "../../../benchmark-store/snapshot.js";
import {
  BASE_LAYER,
  type LayerTest,
  type Test,
  type Value,
  valueText,
} from "../../../benchmark-store/test.js";
import { MB } from "../../support/bytes.js";
import { codeOf } from "../../support/refusal.js";
import { pacer } from "../../support/turns.js";
import type { Project } from "../../task/project.js";
import { fieldNames } from "../import/fields.js";
import { unescape } from "./readings.js";

export interface Secrets {
  tests: AsyncIterable<LayerTest[]> | Iterable<LayerTest[]>;
  /** Holds the source of a harness or suite. */
  sourceDir?: string;
  /** Whether the tests' files are the source of tests, and not data that a deliverable is given. */
  filesAreSource?: boolean;
  /** A repository's tests hold no data. Their ids are secret, and the source that is an added file's input. */
  areRepositoryTests?: boolean;
  /** Whether workers have the base layer's inputs, with their files and ids. Its answers are still hidden. */
  inputsArePublic?: boolean;
  /** What workers already have. Text that is also here is no secret. */
  publicTexts: string[];
  /** The same, for folders of any size. Their files are read one at a time. */
  publicDirs?: string[];
  /** The names of the tests' fields, which a copy may have or lack. */
  fieldNames?: string[];
}

export const HiddenPart = z.enum(["input", "expected", "id", "file", "source"]);

export interface HiddenText {
  part: z.infer<typeof HiddenPart>;
  text: string;
}

/** A test or a file of source, with all the hidden text that it holds. */
export interface Secret {
  /** Such as `base:7` or `suite:tests/test_sum.py`. */
  name: string;
  test?: LayerTest;
  texts: HiddenText[];
  /** Its hidden files that are not text, such as images. */
  binaries: Buffer[];
}

const MAX_FILE_BYTES = 64 * MB;
/** Other people's code and its paperwork, which a harness carries along. */
const THIRD_PARTY =
  /^(node_modules|site-packages|\.?venv|__pycache__|\.git|(LICEN[CS]E|COPYING).*|.*[.-]lock(\.json|\.yaml)?)$/;

/** The secrets among `tests` and in the project's harness. The examples are public, as are `publicTexts`. */
export function secretsOf(project: Project, tests: Secrets["tests"], publicTexts: string[] = []): Secrets {
  const { fields, repository, inputs } = project.sheet.benchmark;
  return {
    tests,
    sourceDir: repository ? project.repository.hiddenDir : project.harnessDir,
    publicDirs: repository ? [project.repository.publicDir] : [],
    areRepositoryTests: Boolean(repository),
    inputsArePublic: inputs === "public",
    filesAreSource: fields.files.length === 0,
    publicTexts: [...publicTexts, ...exampleTexts(project.examples)],
    fieldNames: fieldNames(fields),
  };
}

/** A value's text. The strings inside a JSON object or list are also read without their escapes. */
function textsOf(value: Value | undefined): string[] {
  if (value === undefined) return [];
  const text = valueText(value);
  return text === value && text.includes("\\") ? [text, unescape(text)] : [text];
}

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, 8000).includes(0);

export const exampleTexts = (examples: readonly Test[]): string[] =>
  examples.flatMap(({ input, expected, files = {} }) => [
    ...textsOf(input),
    ...textsOf(expected),
    ...Object.values(files).flatMap((bytes) => (isBinary(bytes) ? [] : [bytes.toString()])),
  ]);

const repositorySecret = (test: LayerTest): Secret => ({
  name: testName(test),
  texts: [
    test.layer === BASE_LAYER
      ? { part: "id", text: test.id }
      : { part: "source", text: valueText(test.input) },
  ],
  binaries: [],
});

/** Every test, then every file of source. */
export async function* eachSecret(secrets: Secrets): AsyncGenerator<Secret[]> {
  const { sourceDir, filesAreSource } = secrets;
  /** A file that several tests hold is given with the first. */
  const seenFiles = new Map<string, Buffer>();

  function secretOf(test: LayerTest): Secret {
    const name = testName(test);
    const inputsArePublic = secrets.inputsArePublic && test.layer === BASE_LAYER;
    const secret: Secret = { name, test, texts: [], binaries: [] };
    const add = (part: HiddenText["part"], texts: string[]) =>
      secret.texts.push(...texts.map((text) => ({ part, text })));
    if (!inputsArePublic) add("input", textsOf(test.input));
    add("expected", textsOf(test.expected));
    if (!inputsArePublic) add("id", [test.id, name]);
    if (inputsArePublic && !filesAreSource) return secret;

    if (typeof test.input !== "string") secret.binaries.push(test.input);
    for (const [file, bytes] of Object.entries(test.files ?? {})) {
      if (filesAreSource && seenFiles.get(file)?.equals(bytes)) continue;
      if (filesAreSource) seenFiles.set(file, bytes);
      if (isBinary(bytes)) secret.binaries.push(bytes);
      else add(filesAreSource ? "source" : "file", [bytes.toString()]);
    }
    return secret;
  }

  for await (const tests of secrets.tests)
    yield tests.map(secrets.areRepositoryTests ? repositorySecret : secretOf);
  if (!sourceDir) return;
  for await (const { path, text } of textFiles(sourceDir))
    yield [{ name: `suite:${relative(sourceDir, path)}`, texts: [{ part: "source", text }], binaries: [] }];
}

export async function* eachPublicText({ publicTexts, publicDirs = [] }: Secrets): AsyncGenerator<string> {
  const pace = pacer();
  for (const text of publicTexts) {
    yield text;
    await pace();
  }
  for (const dir of publicDirs) for await (const { text } of textFiles(dir)) yield text;
}

async function* textFiles(dir: string): AsyncGenerator<{ path: string; text: string }> {
  const entries = await readdir(dir, { withFileTypes: true }).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  });
  for (const entry of entries.filter(({ name }) => !THIRD_PARTY.test(name))) {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) yield* textFiles(path);
    else if (entry.isFile() && (await stat(path)).size <= MAX_FILE_BYTES) {
      const bytes = await readFile(path);
      if (!isBinary(bytes)) yield { path, text: bytes.toString() };
    }
  }
}
