/** This module loads nothing heavy, so that clients can use it. */
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const SHEET_NAME = "holdout.yaml";

/** The name under which workers get a repository task's start. */
export const START_ASSET = "start.zip";

/** The names under which workers get public inputs, and the files that those name. */
export const INPUTS_ASSET = "inputs.jsonl";
export const INPUT_FILES_ASSET = "input-files.zip";

export const stateDirOf = (dir: string): string => join(dir, ".holdout");

/** Where a project keeps things. `init` and `restore` build the state elsewhere, then move it in. */
export function layoutOf(folder: string, stateDir = stateDirOf(resolve(folder))) {
  const dir = resolve(folder);
  const frozenDir = join(stateDir, "frozen");
  return {
    dir,
    sheetFile: join(dir, SHEET_NAME),
    stateDir,
    databaseFile: join(stateDir, "holdout.db"),
    benchmarkDir: join(stateDir, "benchmark.git"),
    ownerTokenFile: join(stateDir, "owner.token"),
    /** Holds `{url}` while `serve` runs. */
    serveFile: join(stateDir, "serve.json"),
    /** Held by the one process that may change the project's state. */
    lockFile: join(stateDir, "serve.lock"),
    /** Accepted uploads, as `<submission id>.zip`. */
    deliverablesDir: join(stateDir, "deliverables"),
    /** Uploads on their way in. Nothing here has been acknowledged. */
    incomingDir: join(stateDir, "incoming"),
    /** Checked copies of the assets, which can be made again. */
    assetsDir: join(stateDir, "assets"),
    /** Holds the path at which `runtime.image` was unpacked. */
    imageFile: join(stateDir, "image"),
    frozenDir,
    examplesFile: join(frozenDir, "examples.jsonl"),
    privateFile: join(frozenDir, "private.jsonl"),
    /** What a verifier added to the image when it had a network. Its own files are in `harnessDir`. */
    downloadsFile: join(frozenDir, "downloads.tar"),
    ...programsIn(frozenDir),
    publicInputs: publicInputsIn(join(frozenDir, "inputs")),
    repository: repositoryFilesIn(join(frozenDir, "repository")),
  };
}

const publicInputsIn = (dir: string) => ({
  dir,
  inputs: join(dir, INPUTS_ASSET),
  files: join(dir, INPUT_FILES_ASSET),
  /** The ids that a file of predictions must have. */
  ids: join(dir, "ids.json"),
  /** Exists where the owner's ids are replaced by random ones. */
  key: join(dir, "id.key"),
});

/** The owner's programs, of which each revision of the terms has its own copies. */
export const programsIn = (dir: string) => ({
  /** The working folder of a command grader: its `files`, as the sheet names them. */
  graderDir: join(dir, "grader"),
  /** The same for the owner's harness. */
  harnessDir: join(dir, "harness"),
  referenceZip: join(dir, "reference.zip"),
});

export type ProgramFiles = ReturnType<typeof programsIn>;

export const revisionDirOf = (frozenDir: string, revision: number): string =>
  revision === 1 ? frozenDir : join(frozenDir, "revisions", String(revision));

const repositoryFilesIn = (dir: string) => ({
  dir,
  /** The start as it is tested, and as workers get it. */
  start: join(dir, "start.tar"),
  served: join(dir, START_ASSET),
  dependencies: join(dir, "dependencies.tar"),
  /** The fix's changes to editable files, which are the reference, and its other changes. */
  fix: join(dir, "fix.patch"),
  hiddenDir: join(dir, "hidden"),
  /** The start's own copies of the hidden files, whose text is therefore no secret. */
  publicDir: join(dir, "public"),
  plan: join(dir, "suite.json"),
});

/** Whether `path` is among a repository's loose frozen files, where a link stays a link and may lead nowhere. */
export const isRepositoryFile = (path: string): boolean =>
  /(^|\/)\.holdout\/frozen\/repository\/(hidden|public)\/./.test(path);

export type RepositoryFiles = ReturnType<typeof repositoryFilesIn>;

export type Layout = ReturnType<typeof layoutOf>;

/** Where the project is served, or was until its server was killed. */
export const servedUrl = ({ serveFile }: Layout): string | undefined =>
  existsSync(serveFile) ? (JSON.parse(readFileSync(serveFile, "utf8")) as { url: string }).url : undefined;

/** Whether `runtime.image` is a path from `dir`, perhaps with `:TAG` after it. Anything else names an image in a registry. */
export const isImagePath = (dir: string, image: string): boolean =>
  /^[./]|\.tar(\.gz)?$/.test(image) || existsSync(resolve(dir, image.replace(/:[^/]*$/, "")));
