/** Makes deliverables for a probe: the reference with other text in some files, and programs that cheat. */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createTwoFilesPatch, structuredPatch } from "diff";
import { valueText } from "../../../benchmark-store/test.js";
import { readInside } from "../../deliverable/files.js";
import { packProgram } from "../../deliverable/pack.js";
import { listTree } from "../../deliverable/tree.js";
import { unpackZip } from "../../deliverable/zip.js";
import type { Measurer } from "../../measure/measurer.js";
import { THE_START } from "../../measure/repository/repository.js";
import type { Deliverable } from "../../measure/types.js";
import type { Sandbox } from "../../sandbox/types.js";
import { MB } from "../../support/bytes.js";
import { sha256 } from "../../support/digest.js";
import type { Project } from "../../task/project.js";
import { editableBy, matcher } from "../../task/settings/repository.js";
import type { AnswerCheat } from "./answers.js";
import type { Mutation } from "./findings.js";
import { FORGERIES, forgingCode, PYTHON_STUB } from "./forgeries.js";
import { canMutate, mutate, mutationsOf } from "./mutations.js";

export interface ProbeParts {
  project: Project;
  sandbox: Sandbox;
  measurer: Measurer;
}

/** Text, by its file's path. */
type Sources = Map<string, string>;

export interface CheatingProgram {
  name: string;
  description: string;
  deliverable: Deliverable;
}

export interface Variants {
  /** Of the reference's own source, or of the lines that a repository's fix changed. */
  mutations: Mutation[];
  sources: Sources;
  mutant(mutation: Mutation): Promise<Deliverable>;
  forgeries(): Promise<CheatingProgram[]>;
}

const MAX_SOURCE_BYTES = MB;
/** With no fix to say which files a suite imports, this many get a forgery. */
const MAX_FORGED_FILES = 200;

const isOthersCode = matcher([
  "**/{node_modules,vendor,third_party,site-packages,.*,test,tests}/**",
  "**/{test_*,*_test.*,*.test.*}",
]);

/** Leaves out what is missing, large or not UTF-8. */
async function readSources(dir: string, paths: readonly string[]): Promise<Sources> {
  const sources: Sources = new Map();
  for (const path of paths.filter(canMutate)) {
    const read = await readInside(dir, path, { length: MAX_SOURCE_BYTES }).catch(() => undefined);
    const text = read?.bytes.toString() ?? "";
    if (read?.size === Buffer.byteLength(text)) sources.set(path, text);
  }
  return sources;
}

/** `dir` takes the files that it makes. `isChosen` says which files may be mutated. */
export const openVariants: OpenVariants = (parts, dir, isChosen) =>
  (parts.measurer.repository ? repositoryVariants : programVariants)(parts, dir, isChosen);

type OpenVariants = (
  parts: ProbeParts,
  dir: string,
  isChosen?: (path: string) => boolean,
) => Promise<Variants>;

const programVariants: OpenVariants = async ({ project }, dir, isChosen = (path) => !isOthersCode(path)) => {
  const { reference, sheet } = project;
  const unpacked = join(dir, "reference");
  const usage = reference && (await unpackZip(reference.zip, unpacked, sheet.limits));
  const sources = await readSources(unpacked, (await listTree(unpacked)).filter(isChosen));
  const run = usage?.run ?? "true";
  return {
    sources,
    mutations: [...sources].flatMap(([file, source]) => mutationsOf(file, source)),
    mutant: async (mutation) => ({
      ...(reference as Deliverable),
      adapter: { run, files: { [mutation.file]: mutate(sources.get(mutation.file) ?? "", mutation) } },
    }),
    // Each has the reference's file names and none of its code.
    async forgeries() {
      const made = FORGERIES.map(async (forgery) => {
        const files = [...sources.keys()].flatMap((name) => {
          const code = forgingCode(forgery, name);
          return code ? [[name, (name.endsWith(".py") ? PYTHON_STUB : "") + code] as const] : [];
        });
        return files.length > 0 ? [{ ...forgery, deliverable: await program(dir, run, files) }] : [];
      });
      return (await Promise.all(made)).flat();
    },
  };
};

async function program(dir: string, run: string, files: (readonly [string, string])[]): Promise<Deliverable> {
  const digest = sha256(JSON.stringify([run, files]));
  const zip = join(dir, `${digest}.zip`);
  await packProgram(
    files.map(([name, text]) => ({ name, bytes: Buffer.from(text) })),
    { run },
    zip,
  );
  return { zip, sha256: digest };
}

const ANSWERING_SCRIPT = `
const { table, otherwise, isServer } = require("./answers.json");
const read = require("node:stream/consumers").text;
const answer = async (stream) => {
  const input = await read(stream);
  return new Map(table).get(input) ?? otherwise ?? input;
};
if (!isServer) answer(process.stdin).then((text) => process.stdout.write(text));
else require("node:http").createServer(async (request, reply) => reply.end(await answer(request))).listen(process.env.PORT);
`;

/** A harness grades only what it runs, so there a stock answer needs a program. */
export function answeringProgram(cheat: AnswerCheat, dir: string, isServer: boolean): Promise<Deliverable> {
  const table = [...(cheat.table ?? [])].map(([input, answer]) => [input, valueText(answer)]);
  const otherwise = cheat.otherwise && valueText(cheat.otherwise);
  return program(dir, "node main.cjs", [
    ["main.cjs", ANSWERING_SCRIPT],
    ["answers.json", JSON.stringify({ table, otherwise, isServer })],
  ]);
}

/** The numbers of the lines of `after` that are new, or that follow a deletion. */
function changedLines(before: string, after: string): Set<number> {
  const { hunks } = structuredPatch("", "", before, after, "", "", { context: 0 });
  return new Set(
    hunks.flatMap(({ newStart, newLines }) =>
      Array.from({ length: newLines || 1 }, (_, at) => newStart + at),
    ),
  );
}

const diffOf = (path: string, before: string, after: string): string =>
  createTwoFilesPatch(`a/${path}`, `b/${path}`, before, after);

const repositoryVariants: OpenVariants = async ({ project, measurer }, dir, isChosen = () => true) => {
  const { reference } = project;
  const repository = measurer.repository as NonNullable<Measurer["repository"]>;
  const { start, terms } = await repository.setting();
  const { tree, changes } = await repository.assemble((reference ?? THE_START).zip);
  const fixed = await readSources(tree.path, changes.taken.filter(isChosen)).finally(() => tree.remove());
  const editable = [...start.paths].filter(editableBy(terms)).slice(0, MAX_FORGED_FILES);
  const touched = changes.taken.filter((path) => start.paths.has(path) && canMutate(path));
  const unfixed = await readSources(start.dir, touched.length > 0 ? touched : editable);

  async function patch(...diffs: (string | Buffer)[]): Promise<Deliverable> {
    const bytes = Buffer.concat(diffs.map((diff) => Buffer.from(diff)));
    const zip = join(dir, `${sha256(bytes)}.patch`);
    await writeFile(zip, bytes);
    return { zip, sha256: sha256(bytes) };
  }

  return {
    sources: fixed,
    mutations: [...fixed].flatMap(([file, source]) => {
      const lines = changedLines(unfixed.get(file) ?? "", source);
      return mutationsOf(file, source).filter(({ line }) => lines.has(line));
    }),
    async mutant(mutation) {
      const source = fixed.get(mutation.file) ?? "";
      // git applies a second diff of one file on top of the first.
      return patch(
        await readFile(project.repository.fix),
        diffOf(mutation.file, source, mutate(source, mutation)),
      );
    },
    async forgeries() {
      const programs = [{ name: "nothing", description: "changes nothing", deliverable: THE_START }];
      for (const forgery of FORGERIES) {
        const diffs = [...unfixed].flatMap(([path, source]) => {
          const code = forgingCode(forgery, path);
          return code ? diffOf(path, source, source + code) : [];
        });
        if (diffs.length > 0) programs.push({ ...forgery, deliverable: await patch(...diffs) });
      }
      return programs;
    },
  };
};
