/** From the names in a zip to the tree that it unpacks to. Nothing here touches the disk. */
import { MB } from "../support/bytes.js";
import { isSystemFile } from "../support/paths.js";
import { quoted } from "../support/text.js";
import type { Pace } from "../support/turns.js";
import type { ZipEntry } from "./directory.js";
import { brokenRule, tooManyFiles, type ZipLimits } from "./rules.js";
import { isUsageName, missingUsage, pickUsage } from "./usage.js";

export interface Folder {
  kind: "folder";
  children: Map<string, Item>;
}

export type Item = Folder | { kind: "file"; entry: ZipEntry } | ZipLink;

export interface ZipLink {
  kind: "link";
  entry: ZipEntry;
  /** Empty until the entry's content has been read. */
  target: string;
}

const MOST = { nameBytes: 255, pathBytes: 2048, depth: 64 };

const newFolder = (): Folder => ({ kind: "folder", children: new Map() });

export async function layOut(entries: ZipEntry[], limits: ZipLimits, pace: Pace): Promise<Folder> {
  const top = newFolder();
  const count = { files: 0, folders: 0, bytes: 0 };
  for (const entry of entries) {
    const names = namesOf(entry.name);
    if (names.some(isSystemFile)) continue;
    const isFolder = entry.kind === "folder";

    let folder = top;
    for (const name of isFolder ? names : names.slice(0, -1)) {
      const next = folder.children.get(name) ?? newFolder();
      if (next.kind !== "folder") throw clash(entry, next);
      if (!folder.children.has(name)) count.folders++;
      folder.children.set(name, next);
      folder = next;
    }
    if (!isFolder) {
      addFile(folder, names.at(-1), entry);
      count.files++;
      count.bytes += entry.bytes;
    }
    if (Math.max(count.files, count.folders) > limits.files) throw tooManyFiles(limits);
    if (count.bytes > limits.unpacked_mb * MB) throw tooLarge(limits);
    await pace();
  }
  return top;
}

function namesOf(filename: string): string[] {
  const path = filename.replaceAll("\\", "/");
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  const refuse = (why: string, hint: string): Error =>
    brokenRule(`The path ${quoted(filename)} ${why}.`, hint);

  const fromInside = "Make the zip from inside the deliverable's folder.";
  if (names.includes("..")) throw refuse('escapes the folder with ".."', fromInside);
  if (names.length && /^([a-z]:)?\//i.test(path))
    throw refuse("is absolute, so it escapes the folder", fromInside);
  if (path.includes("\0")) throw refuse("holds a NUL character", "Rename it.");
  if (names.length > MOST.depth) throw refuse(`is over ${MOST.depth} folders deep`, "Move it higher up.");
  if (
    Buffer.byteLength(path) > MOST.pathBytes ||
    names.some((name) => Buffer.byteLength(name) > MOST.nameBytes)
  ) {
    throw refuse("is too long", `Keep names to ${MOST.nameBytes} bytes and paths to ${MOST.pathBytes}.`);
  }
  return names;
}

function addFile(folder: Folder, name: string | undefined, entry: ZipEntry): void {
  if (name === undefined) throw brokenRule("A file in the zip has no name.", "Make the zip again.");
  const earlier = folder.children.get(name);
  if (earlier) throw clash(entry, earlier);
  folder.children.set(
    name,
    entry.kind === "link" ? { kind: "link", entry, target: "" } : { kind: "file", entry },
  );
}

function clash({ name, kind }: ZipEntry, earlier: Item): Error {
  const throughLink =
    kind === "link" || earlier.kind === "link" ? " Nothing may be written through a link." : "";
  return brokenRule(
    `The path ${quoted(name)} is a duplicate of, or lies inside, an earlier ${earlier.kind}.${throughLink}`,
    "Store each file once, under its real path.",
  );
}

const tooLarge = ({ unpacked_mb }: ZipLimits): Error =>
  brokenRule(
    `The zip is too large once unpacked, or is a zip bomb: limits.unpacked_mb is ${unpacked_mb}.`,
    "Leave out what is not needed to run.",
  );

/** The folder that holds USAGE.md: the zip's top, or its only folder. */
export function unwrap(top: Folder): Folder {
  const [only, ...others] = top.children.values();
  const root = only?.kind === "folder" && others.length === 0 ? only : top;
  if (pickUsage([...root.children.keys()])) return root;
  const misplaced = [...walk(top)].find(({ names }) => isUsageName(names.at(-1) ?? ""));
  throw missingUsage(misplaced?.names.join("/"));
}

/** Everything under `folder`, each folder before what it holds. */
export function* walk(folder: Folder, above: string[] = []): Generator<{ names: string[]; item: Item }> {
  for (const [name, item] of folder.children) {
    const names = [...above, name];
    yield { names, item };
    if (item.kind === "folder") yield* walk(item, names);
  }
}
