/**
 * An image that was built from a repository may hold its fix or its tests. This finds the paths to hide:
 *
 * - every git store and package cache, since what those hold is compressed;
 * - a copy of a hidden file, or a file with most of its new lines, and the bytecode compiled from it;
 * - an archive with a member that is named like a hidden file.
 *
 * An image holds gigabytes, so `find` and `grep` pick the candidates.
 */
import { createReadStream } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { foldersOf, listTree } from "../deliverable/tree.js";
import { SYSTEM_PATH } from "../sandbox/bubblewrap.js";
import { MB } from "../support/bytes.js";
import { sha256 } from "../support/digest.js";
import { splitZ } from "../support/git.js";
import { isFolder } from "../support/paths.js";
import { runProcess } from "../support/process.js";

export interface HiddenFile {
  path: string;
  /** Without it, the file is read when its turn comes. */
  text?: string;
  /** What workers have of it. Its lines are no secret. */
  publicText?: string;
}

interface Secret {
  name: string;
  lines: string[];
}

const MAX = { linesPerFile: 50, bytesRead: 256 * MB };
/** Each hidden path costs every sandbox a mount, so a folder that is little but copies is hidden whole. */
const WHOLE_FOLDER = { copies: 100, share: 0.9 };
/** Shorter lines occur anywhere, so they count only in a file of the same name. */
const LENGTH = { any: 4, telling: 24 };
/** A file of another name must have this many characters of telling lines. */
const RENAMED_COPY_CHARACTERS = 60;

const STORES = [
  "-name",
  ".git",
  "-o",
  "-name",
  "*.bundle",
  "-type",
  "f",
  "-o",
  "-path",
  "*/objects/pack",
  "-o",
  "-name",
  "_cacache",
  "-o",
  "-path",
  "*/.cache/pip",
];
const TAR = /\.(tgz|crate|tar(\.(gz|xz|bz2))?)$/;
const ZIPS = ["zip", "whl", "egg", "jar"];

export async function hiddenFilesAt(originals: readonly string[]): Promise<HiddenFile[]> {
  const lists = await Promise.all(
    originals.map(async (path) =>
      isFolder(path) ? (await listTree(path)).map((name) => join(path, name)) : [path],
    ),
  );
  return lists.flat().map((path) => ({ path }));
}

/** A very large file is known by its beginning. */
const textOf = async (path: string): Promise<string> =>
  (await buffer(createReadStream(path, { end: MAX.bytesRead - 1 }))).toString("latin1");

const linesOf = (text: string): string[] => text.split(/[\n\0]/).map((line) => line.trim());

function newLinesOf(text: string, publicText = ""): string[] {
  const known = new Set(linesOf(publicText));
  const lines = [...new Set(linesOf(text))].filter((line) => line.length >= LENGTH.any && !known.has(line));
  return lines
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX.linesPerFile)
    .map((line) => line.slice(0, 200));
}

async function list(argv: string[], input?: Buffer): Promise<string[]> {
  const { exitCode, stdout, stderr } = await runProcess(argv, {
    env: { PATH: SYSTEM_PATH, LC_ALL: "C" },
    input,
  });
  if (exitCode === null || exitCode > 1) throw new Error(`${argv[0]} failed: ${stderr.slice(-500)}`);
  return splitZ(stdout);
}

/** The files in the image that hold any of `texts`. */
const holding = async (rootfs: string, texts: Buffer, ...options: string[]): Promise<string[]> =>
  texts.length > 0 ? list(["grep", "-rlZaF", "--devices=skip", ...options, "-f", "-", rootfs], texts) : [];

/** Gives paths as a sandbox would see them, none inside another. */
export async function searchImage(rootfs: string, hiddenFiles: readonly HiddenFile[]): Promise<string[]> {
  const [stores, files] = await Promise.all([
    list(["find", rootfs, "(", ...STORES, ")", "!", "-type", "l", "-prune", "-print0"]),
    list(["find", rootfs, "-type", "f", "-print0"]),
  ]);
  const copies = await copiesIn(rootfs, files, hiddenFiles);
  const tails = hiddenFiles.map(({ path }) => path.split("/").slice(-2).join("/"));
  const sources = tails.filter((tail) => extname(tail) === ".py");

  const inImage = (path: string): string => path.slice(rootfs.length + 1);
  const found = new Set(
    [
      ...stores.map((path) => (path.endsWith("/objects/pack") ? dirname(path) : path)),
      ...files.filter((path) => path.endsWith(".pyc") && isCompiledFrom(path, copies, sources)),
      ...(await archivesListing(rootfs, files, tails)),
    ]
      .map(inImage)
      .concat(withWholeFolders([...copies].map(inImage), files.map(inImage))),
  );
  return [...found]
    .filter((path) => !foldersOf(path).some((folder) => found.has(folder)))
    .map((path) => `/${path}`)
    .sort();
}

async function copiesIn(
  rootfs: string,
  files: string[],
  hiddenFiles: readonly HiddenFile[],
): Promise<Set<string>> {
  const keyOf = (path: string, text: string): string => `${basename(path)} ${sha256(text)}`;
  const exact = new Set<string>();
  const secrets: Secret[] = [];
  for (const { path, text: given, publicText } of hiddenFiles) {
    const text = given ?? (await textOf(path));
    if (text.trim() === "" || text === publicText) continue;
    exact.add(keyOf(path, text));
    secrets.push({ name: basename(path), lines: newLinesOf(text, publicText) });
  }

  const telling = secrets.flatMap(({ lines }) => lines).filter((line) => line.length >= LENGTH.telling);
  const quoting = await holding(rootfs, Buffer.from(telling.join("\n"), "latin1"));
  const names = new Set(secrets.map(({ name }) => name));
  const copies = new Set<string>();
  for (const path of new Set([...quoting, ...files.filter((path) => names.has(basename(path)))])) {
    const [name, text] = [basename(path), await textOf(path)];
    if (exact.has(keyOf(path, text)) || secrets.some((secret) => holdsMostOf(secret, name, text)))
      copies.add(path);
  }
  return copies;
}

function holdsMostOf({ name, lines }: Secret, fileName: string, text: string): boolean {
  const held = lines.filter((line) => text.includes(line));
  if (held.length <= lines.length / 2) return false;
  const weight = held.filter((line) => line.length >= LENGTH.telling).join("").length;
  return name === fileName ? weight > 0 || held.length === lines.length : weight >= RENAMED_COPY_CHARACTERS;
}

/** Puts in place of each copy the nearest folder that is hidden whole, if it has one. */
function withWholeFolders(copies: string[], files: string[]): string[] {
  const countsOf = (paths: string[]): Map<string, number> => {
    const counts = new Map<string, number>();
    for (const folder of paths.flatMap(foldersOf)) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    return counts;
  };
  const [copied, all] = [countsOf(copies), countsOf(files)];
  const isWhole = (folder: string): boolean =>
    (copied.get(folder) ?? 0) >= Math.max(WHOLE_FOLDER.copies, WHOLE_FOLDER.share * (all.get(folder) ?? 0));
  return copies.map((path) => foldersOf(path).findLast(isWhole) ?? path);
}

/** A zip keeps its members' names as plain text. */
async function archivesListing(rootfs: string, files: string[], tails: string[]): Promise<string[]> {
  const zips = ZIPS.map((ending) => `--include=*.${ending}`);
  const archives = await holding(rootfs, Buffer.from(tails.join("\n")), ...zips);
  for (const path of files.filter((path) => TAR.test(path))) {
    const { stdout } = await runProcess(["tar", "--list", "--file", path], { env: { PATH: SYSTEM_PATH } });
    if (tails.some((tail) => stdout.includes(tail))) archives.push(path);
  }
  return archives;
}

/** Bytecode may outlive its source, so its name alone is enough. Python compiles again what it needs. */
function isCompiledFrom(bytecode: string, copies: Set<string>, tails: string[]): boolean {
  const source = join(
    dirname(bytecode).replace(/\/__pycache__$/, ""),
    `${basename(bytecode).split(".")[0]}.py`,
  );
  return copies.has(source) || tails.some((tail) => source.endsWith(`/${tail}`));
}
