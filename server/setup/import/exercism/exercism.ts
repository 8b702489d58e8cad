/**
 * Exercism's exercises as repository tasks. Each gets a git repository of two commits: the stub, and the
 * example with the tests. So workers get neither, nor the notes in `.meta` and `.approaches`.
 */
import { existsSync } from "node:fs";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { basename, extname, join, posix } from "node:path";
import { z } from "zod";
import { listTree, makeWay } from "../../../deliverable/tree.js";
import { repository } from "../../../support/git.js";
import { commitTree } from "../../../support/git-commit.js";
import { isSystemFile, leadsOut } from "../../../support/paths.js";
import { Refusal } from "../../../support/refusal.js";
import { readText } from "../../../support/text.js";
import { parseYaml } from "../../../support/yaml.js";
import { canIsolate, matcher } from "../../../task/settings/repository.js";
import { cannotImport, taskFoldersIn } from "../source.js";
import type { FoundTask, ImportFormat, ImportRequest, SkippedTask, TaskDraft } from "../types.js";
import { TRACKS, type Track } from "./tracks.js";

const CONFIG = ".meta/config.json";
const PROMPT = ["introduction", "instructions", "instructions.append"].map((name) => `.docs/${name}.md`);
const REPOSITORY = "repository";
const MAX_DEPTH = 5;

const paths = z.array(z.string().refine((path) => !leadsOut(path), "must be inside the exercise."));
const Config = z.object({
  files: z.object({
    solution: paths.min(1),
    test: paths.min(1),
    example: paths.optional(),
    exemplar: paths.optional(),
  }),
});
type ExerciseFiles = z.output<typeof Config>["files"];

/** Tests that the config does not list as such, like Go's `cases_test.go`, are hidden too. */
const looksLikeTest = matcher(["**/*{_test,.test,.spec}.*", "{tests,src/test}/**"]);
const isLeftOut = (path: string): boolean =>
  /^\.[^/]+\/|\/$|^(gradle|eslint|README|HINTS|HELP)/.test(path) || isSystemFile(basename(path));

export const exercism: ImportFormat = {
  *find(request) {
    const folders = taskFoldersIn(request.source, isExercise, MAX_DEPTH);
    if (folders.length === 0) {
      throw new Refusal(
        "bad_input",
        `${request.source} holds no exercise: no folder has a ${CONFIG}.`,
        "Name a track's checkout, a folder of tracks, or one exercise. Unpack an archive first.",
      );
    }
    for (const dir of folders) yield taskOf(dir, request);
  },
};

const isExercise = (dir: string): boolean =>
  existsSync(join(dir, CONFIG)) && basename(join(dir, "..")) !== "concepts";

function taskOf(dir: string, request: ImportRequest): FoundTask | SkippedTask {
  const name = basename(dir);
  let files: ExerciseFiles;
  try {
    files = parseYaml(Config, readText(join(dir, CONFIG)), join(dir, CONFIG)).files;
  } catch (error) {
    if (error instanceof Refusal) return { name, reason: error.message };
    throw error;
  }
  const endings = files.solution.map((path) => extname(path));
  const track = endings.map((ending) => TRACKS[ending]).find(Boolean) ?? ownTrack(endings, request);
  if (!track) {
    const reason = `Holdout does not know how to test ${endings[0]} files. Give --shared and a --test-command that writes JUnit XML to $HOLDOUT_RESULTS.`;
    return { name, reason };
  }
  const { framework } = track.settings;
  if (framework && !canIsolate(framework) && !request.shared)
    return { name, reason: `Its ${track.language} tests run beside the code, which only --shared allows.` };
  return {
    name,
    origin: `${track.language}/${name}`,
    otherName: `${name}-${track.language}`,
    write: (draft) => writeTask({ dir, files, track }, draft, request),
  };
}

const ownTrack = ([ending = ""]: string[], { fields }: ImportRequest): Track | undefined =>
  fields["benchmark.repository.command"]
    ? { language: ending.slice(1), settings: { framework: "junit" } }
    : undefined;

interface Exercise {
  dir: string;
  files: ExerciseFiles;
  track: Track;
}

async function writeTask(exercise: Exercise, draft: TaskDraft, { shared }: ImportRequest): Promise<void> {
  const { dir, files, track } = exercise;
  const prompt = PROMPT.map((path) => join(dir, path))
    .filter(existsSync)
    .map((file) => readText(file).trim());
  if (prompt.length === 0) throw cannotImport("It has no .docs/instructions.md.");
  const editable = files.solution.filter((path) => path !== "Cargo.toml");
  const closing = `Write your solution in ${editable.map((path) => `\`${path}\``).join(" and ")}.`;
  await writeFile(join(draft.dir, "task.md"), `${[...prompt, closing].join("\n\n")}\n`);

  const commits = await writeRepository(exercise, join(draft.dir, REPOSITORY));
  const settings = {
    ...commits,
    ...track.settings,
    test_files: files.test,
    // A solution in Rust or Java may have files of its own.
    editable: [
      ...new Set(editable.map((path) => (path.startsWith("src/") ? `${posix.dirname(path)}/**` : path))),
    ],
    shared,
  };
  await draft.writeSheet({
    "benchmark.tests": REPOSITORY,
    "benchmark.source": "Exercism",
    ...Object.fromEntries(
      Object.entries(settings).map(([key, value]) => [`benchmark.repository.${key}`, value]),
    ),
  });
}

async function writeRepository(
  { dir, files, track }: Exercise,
  tree: string,
): Promise<{ start: string; fix: string }> {
  const all = await listTree(dir, (name) => /^(node_modules|target|build|__pycache__)$/.test(name));
  const examples = files.example ?? files.exemplar ?? [];
  const missing = [...files.solution, ...files.test, ...examples].find((path) => !all.includes(path));
  if (missing) throw cannotImport(`It has no ${missing}, which ${CONFIG} lists.`);
  if (examples.length === 0) throw cannotImport("It has no example to show that its tests can be passed.");

  const git = repository(tree);
  await mkdir(tree);
  await git.run(["init", "-q", "--template="]);
  async function commit(message: string, parent?: string): Promise<string> {
    await git.run(["-c", "core.autocrlf=false", "add", "--all", "--force"]);
    return commitTree(git, { tree: await git.run(["write-tree"]), parent, message });
  }
  const copy = async (from: string, to = from): Promise<void> =>
    cp(join(dir, from), await makeWay(tree, to), { verbatimSymlinks: true });
  const write = async (path: string, text: string): Promise<void> =>
    writeFile(await makeWay(tree, path), text);
  const read = (path: string): string => readText(join(dir, path));

  const kept = all.filter((path) => !isLeftOut(path));
  const isTest = (path: string): boolean =>
    files.test.includes(path) || (looksLikeTest(path) && !files.solution.includes(path));
  for (const path of kept.filter((path) => !isTest(path))) await copy(path);
  for (const [path, text] of Object.entries(track.files?.(read) ?? {})) await write(path, text);
  const start = await commit("Add the stub");

  for (const path of kept.filter(isTest))
    await (track.enable && files.test.includes(path) ? write(path, track.enable(read(path))) : copy(path));
  for (const example of examples) await copy(example, placeOf(example, files.solution));
  if (all.includes(".meta/Cargo-example.toml")) await copy(".meta/Cargo-example.toml", "Cargo.toml");
  const fix = await commit("Add the example and the tests", start);
  await git.run(["update-ref", "HEAD", fix]);
  return { start, fix };
}

/** An example replaces the solution's file of its name, or else of its kind. A helper class goes beside them. */
function placeOf(example: string, solution: string[]): string {
  const name = basename(example);
  const standsIn = /^(example|exemplar|proof)\b/i.test(name);
  return (
    solution.find((path) => basename(path) === name) ??
    solution.find((path) => standsIn && extname(path) === extname(name)) ??
    posix.join(posix.dirname(solution[0] as string), name)
  );
}
