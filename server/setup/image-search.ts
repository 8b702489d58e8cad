/**
 * An image that was built from a repository may hold its fix or its tests. This finds the paths to hide:
 *
 * - every git store and package cache, since what those hold is compressed;
 * - a file with most of the new lines of a hidden file, and the bytecode compiled from it;
 * - an archive with a member that is named like a hidden file.
 *
 * An image holds gigabytes, so `find` and `grep` pick the candidates.
 */
import { readFile, stat } from "node:fs/promises";
import { basename, dirname, extname, join } from "node:path";
import { listTree } from "../deliverable/tree.js";
import { SYSTEM_PATH } from "../sandbox/bubblewrap.js";
import { MB } from "../support/bytes.js";
import { splitZ } from "../support/git.js";
import { isFolder, isWithin } from "../support/paths.js";
import { runProcess } from "../support/process.js";

export interface HiddenFile {
  path: string;
  text: string;
  /** What workers have of it. Its lines are no secret. */
  publicText?: string;
}

const MAX = { filesPerFolder: 2000, linesPerFile: 50, fileBytes: 256 * MB };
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
const ARCHIVE = /\.(tgz|tar(\.(gz|xz|bz2))?|whl|zip|egg)$/;

export async function hiddenFilesAt(originals: readonly string[]): Promise<HiddenFile[]> {
  const lists = await Promise.all(
    originals.map(async (path) =>
      isFolder(path) ? (await listTree(path)).map((name) => join(path, name)) : [path],
    ),
  );
  const files: HiddenFile[] = [];
  for (const path of lists.flatMap((paths) => paths.slice(0, MAX.filesPerFolder)))
    files.push({ path, text: await textOf(path) });
  return files;
}

const textOf = async (path: string): Promise<string> =>
  (await stat(path)).size > MAX.fileBytes ? "" : readFile(path, "latin1");

const linesOf = (text: string): string[] => text.split(/[\n\0]/).map((line) => line.trim());

function newLinesOf({ text, publicText = "" }: HiddenFile): string[] {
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

/** Gives paths as a sandbox would see them, none inside another. */
export async function searchImage(rootfs: string, hiddenFiles: readonly HiddenFile[]): Promise<string[]> {
  const secrets = hiddenFiles
    .map((file) => ({ name: basename(file.path), lines: newLinesOf(file) }))
    .filter(({ lines }) => lines.length > 0);
  const telling = secrets.flatMap(({ lines }) => lines).filter((line) => line.length >= LENGTH.telling);
  const [stores, files, quoting] = await Promise.all([
    list(["find", rootfs, "(", ...STORES, ")", "!", "-type", "l", "-prune", "-print0"]),
    list(["find", rootfs, "-type", "f", "-print0"]),
    telling.length > 0
      ? list(
          ["grep", "-rlZaF", "--devices=skip", "-f", "-", rootfs],
          Buffer.from(telling.join("\n"), "latin1"),
        )
      : [],
  ]);

  const names = new Set(secrets.map(({ name }) => name));
  const copies: string[] = [];
  for (const path of new Set([...quoting, ...files.filter((path) => names.has(basename(path)))])) {
    const text = await textOf(path);
    const isCopy = ({ name, lines }: (typeof secrets)[number]): boolean => {
      const held = lines.filter((line) => text.includes(line));
      const weight = held.filter((line) => line.length >= LENGTH.telling).join("").length;
      return (
        held.length > lines.length / 2 &&
        (name === basename(path)
          ? weight > 0 || held.length === lines.length
          : weight >= RENAMED_COPY_CHARACTERS)
      );
    };
    if (secrets.some(isCopy)) copies.push(path);
  }

  const tails = hiddenFiles.map(({ path }) => path.split("/").slice(-2).join("/"));
  const archives: string[] = [];
  for (const path of files.filter((path) => ARCHIVE.test(path)))
    if (await listsAny(path, tails)) archives.push(path);
  const compiled = files.filter((path) => path.endsWith(".pyc") && isCompiledFrom(path, copies, tails));

  const found = [
    ...stores.map((path) => (path.endsWith("/objects/pack") ? dirname(path) : path)),
    ...copies,
    ...compiled,
    ...archives,
  ];
  const outermost = found.filter((path) => !found.some((other) => other !== path && isWithin(other, path)));
  return [...new Set(outermost)].map((path) => path.slice(rootfs.length)).sort();
}

/** A zip keeps its members' names as plain text. */
async function listsAny(archive: string, tails: string[]): Promise<boolean> {
  const isZip = !/\.t(gz|ar)/.test(archive);
  const names = isZip
    ? await textOf(archive)
    : (await runProcess(["tar", "--list", "--file", archive], { env: { PATH: SYSTEM_PATH } })).stdout;
  return tails.some((tail) => names.includes(tail));
}

/** Bytecode may outlive its source, so its name alone is enough. Python compiles again what it needs. */
function isCompiledFrom(bytecode: string, copies: string[], tails: string[]): boolean {
  const source = join(
    dirname(bytecode).replace(/\/__pycache__$/, ""),
    `${basename(bytecode).split(".")[0]}.py`,
  );
  return (
    copies.includes(source) || tails.some((tail) => extname(tail) === ".py" && source.endsWith(`/${tail}`))
  );
}
