/**
 * Builds the tree under test: the start, and those of a deliverable's changes that are to editable
 * files. A patch and a zipped checkout both become a folder first, which is then compared with the start.
 */
import { lstat, readdir, readFile, readlink, rename } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Command, Sandbox, Scratch } from "../sandbox/types.js";
import { MB } from "../support/bytes.js";
import { sha256OfFile } from "../support/digest.js";
import { isWithin, remove } from "../support/paths.js";
import { quoted } from "../support/text.js";
import { readInside } from "./files.js";
import { applyPatch, requirePatchSize } from "./patch.js";
import { brokenRule, tooManyFiles, type ZipLimits } from "./rules.js";
import { selectFiles } from "./select.js";
import { copyTree, foldersOf, listTree, makeWay } from "./tree.js";
import { checkCheckout, unpackCheckout } from "./zip.js";

const MAX_COMPARED_BYTES = 4 * MB;

export interface StartTree {
  dir: string;
  paths: ReadonlySet<string>;
  /** Those that packing a checkout takes. Any other may be missing from a zip without having been deleted. */
  packed: readonly string[];
}

export interface Changes {
  /** Editable files that were added, changed or deleted. */
  taken: string[];
  /** Any others. They are as the start has them. */
  setAside: string[];
}

export interface Assembly {
  sandbox: Sandbox;
  start: StartTree;
  isEditable: (path: string) => boolean;
  limits: ZipLimits;
  /** For applying a patch. */
  bounds: Pick<Command, "limits" | "signal">;
}

/** Folders that tools fill by themselves, and that nobody means to hand in. */
export const isToolFolder = (name: string): boolean =>
  /^(\.git|__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.?venv)$/.test(name);

const isOpaque = (name: string): boolean => name === "node_modules" || isToolFolder(name);

export async function readStart(dir: string): Promise<StartTree> {
  const paths = new Set(await listTree(dir, isOpaque));
  return { dir, paths, packed: selectFiles(dir, []).paths.filter((path) => paths.has(path)) };
}

async function peek(upload: string): Promise<{ isZip: boolean; size: number }> {
  const { bytes, size } = await readInside(dirname(upload), basename(upload), { length: 2 });
  return { isZip: bytes.toString() === "PK", size };
}

/** What can be told of an upload without the start. */
export async function checkChange(upload: string, limits: ZipLimits): Promise<void> {
  const { isZip, size } = await peek(upload);
  if (isZip) await checkCheckout(upload, limits);
  else requirePatchSize(size);
}

/** The caller removes the tree. A broken rule is a refusal with the code `invalid`. */
export async function assemble(
  upload: string,
  assembly: Assembly,
): Promise<{ tree: Scratch; changes: Changes }> {
  const { sandbox, start, limits, bounds } = assembly;
  const { isZip } = await peek(upload);
  const handedIn = await (isZip ? sandbox.scratch() : copyTree(sandbox, start.dir));
  let tree: Scratch | undefined;
  try {
    if (isZip) await unpackCheckout(upload, handedIn.path, limits);
    else await applyPatch(await readFile(upload), { sandbox, dir: handedIn.path, ...bounds });
    const dir = isZip ? await topOfCheckout(handedIn.path, start) : handedIn.path;
    const paths = new Set(await listTree(dir, isOpaque));
    if (paths.size > start.paths.size + limits.files) throw tooManyFiles(limits);
    const deleted = [...(isZip ? start.packed : start.paths)].filter((path) => !paths.has(path));
    if (isZip) requireWholeCheckout(deleted, start);

    const changes = await compare(dir, paths, deleted, assembly);
    tree = await copyTree(sandbox, start.dir);
    for (const path of changes.taken) {
      if (paths.has(path)) await rename(join(dir, path), await makeWay(tree.path, path));
      else await remove(join(tree.path, path));
    }
    await tree.share();
    return { tree, changes };
  } catch (error) {
    await tree?.remove();
    throw error;
  } finally {
    await handedIn.remove();
  }
}

async function topOfCheckout(dir: string, start: StartTree): Promise<string> {
  const [only, ...others] = await readdir(dir, { withFileTypes: true });
  if (!only?.isDirectory() || others.length > 0) return dir;
  const known = (await listTree(dir, isOpaque)).some((path) => start.paths.has(path));
  return known ? dir : join(dir, only.name);
}

function requireWholeCheckout(deleted: string[], { packed }: StartTree): void {
  if (deleted.length <= packed.length / 2) return;
  throw brokenRule(
    `The zip lacks most of the start's files, such as ${quoted(deleted[0] as string)}.`,
    "Zip the whole checkout from its top, or hand in a patch.",
  );
}

/** Deletions come first in `taken`, since a folder may take a file's place. */
async function compare(
  dir: string,
  paths: Set<string>,
  deleted: string[],
  { start, isEditable }: Assembly,
): Promise<Changes> {
  const kept = new Set([...start.paths].filter((path) => !isEditable(path)));
  const keptFolders = new Set([...kept].flatMap(foldersOf));
  const mayChange = (path: string): boolean =>
    !path.endsWith("/") &&
    isEditable(path) &&
    !keptFolders.has(path) &&
    !foldersOf(path).some((folder) => kept.has(folder));

  const changed = [...deleted];
  for (const path of paths) {
    if (path.endsWith("/") && (start.paths.has(path) || !path.endsWith("node_modules/"))) continue;
    if (start.paths.has(path) && (await isSame(join(start.dir, path), join(dir, path), mayChange(path))))
      continue;
    await requireLinkInside(dir, path);
    changed.push(path);
  }
  return { taken: changed.filter(mayChange), setAside: changed.filter((path) => !mayChange(path)).sort() };
}

/** A checkout made on Windows differs in every mode and line end, which is not worth naming file by file. */
async function isSame(before: string, after: string, exactly: boolean): Promise<boolean> {
  const [was, is] = await Promise.all([lstat(before), lstat(after)]);
  if (was.isSymbolicLink() || is.isSymbolicLink())
    return (
      was.isSymbolicLink() && is.isSymbolicLink() && (await readlink(before)) === (await readlink(after))
    );
  if (exactly && (was.size !== is.size || (was.mode ^ is.mode) & 0o100)) return false;
  if (Math.max(was.size, is.size) > MAX_COMPARED_BYTES)
    return was.size === is.size && (await sha256OfFile(before)) === (await sha256OfFile(after));
  const [old, now] = await Promise.all([readFile(before, "latin1"), readFile(after, "latin1")]);
  return old === now || (!exactly && old === now.replaceAll("\r\n", "\n"));
}

async function requireLinkInside(dir: string, path: string): Promise<void> {
  const target = await readlink(join(dir, path)).catch(() => undefined);
  if (target === undefined || (!isAbsolute(target) && isWithin(dir, join(dir, dirname(path), target))))
    return;
  throw brokenRule(
    `The link ${quoted(path)} leaves the repository.`,
    "Copy the file in, or link to one inside.",
  );
}
