/**
 * Reads a stranger's zip. The whole tree is laid out and judged in memory before anything is
 * written, and links are made last, so no write can pass through one. Checking and unpacking
 * apply the same rules. A broken rule is a refusal with the code `invalid`; any other error, such
 * as a full disk, is ours.
 */
import { chmodSync, closeSync, fchmodSync, mkdirSync, openSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { quoted } from "../support/text.js";
import { type Pace, pacer } from "../support/turns.js";
import { type Archive, withArchive } from "./archive.js";
import type { ZipEntry } from "./directory.js";
import { type Folder, layOut, unwrap, walk } from "./layout.js";
import { follow } from "./links.js";
import { brokenRule, type ZipLimits } from "./rules.js";
import { missingUsage, parseUsage, pickUsage, requireUsageSize, type UsageFile } from "./usage.js";

const MAX_LINK_BYTES = 1024;

type UseTree = (archive: Archive, root: Folder, pace: Pace) => Promise<void>;

/** Applies every rule, checksums too, and writes nothing. Gives what its USAGE.md says. */
export const checkZip = (path: string, limits: ZipLimits): Promise<UsageFile> =>
  readProgram(path, limits, readAll);

/** Unpacks into `dir`, which must be empty or absent. After a failure, the caller removes it. */
export const unpackZip = (path: string, dir: string, limits: ZipLimits): Promise<UsageFile> =>
  readProgram(path, limits, writeTo(dir));

/** The same two for a repository's checkout, which has no USAGE.md. */
export const checkCheckout = (path: string, limits: ZipLimits): Promise<void> =>
  readZip(path, limits, (top) => top, readAll);

export const unpackCheckout = (path: string, dir: string, limits: ZipLimits): Promise<void> =>
  readZip(path, limits, (top) => top, writeTo(dir));

const readAll: UseTree = async (archive, root, pace) => {
  for (const { item } of walk(root)) {
    if (item.kind === "file") for await (const _chunk of archive.content(item.entry)) await pace();
    await pace();
  }
};

const writeTo =
  (dir: string): UseTree =>
  async (archive, root, pace) => {
    mkdirSync(dir, { recursive: true });
    const links: [target: string, path: string][] = [];
    for (const { names, item } of walk(root)) {
      const to = join(dir, ...names);
      if (item.kind === "folder") makeFolder(to);
      else if (item.kind === "file") await writeFile(to, item.entry, archive, pace);
      else links.push([item.target, to]);
      await pace();
    }
    for (const link of links) {
      symlinkSync(...link);
      await pace();
    }
  };

const readProgram = (path: string, limits: ZipLimits, use: UseTree): Promise<UsageFile> =>
  readZip(path, limits, unwrap, async (archive, root, pace) => {
    const usage = await usageOf(archive, root);
    await use(archive, root, pace);
    return usage;
  });

function readZip<Result>(
  path: string,
  limits: ZipLimits,
  rootOf: (top: Folder) => Folder,
  use: (archive: Archive, root: Folder, pace: Pace) => Promise<Result>,
): Promise<Result> {
  const pace = pacer();
  return withArchive(path, limits, pace, async (archive) => {
    const root = rootOf(await layOut(archive.entries, limits, pace));
    await checkLinks(archive, root, pace);
    return use(archive, root, pace);
  });
}

async function checkLinks(archive: Archive, root: Folder, pace: Pace): Promise<void> {
  const paths: string[][] = [];
  for (const { names, item } of walk(root)) {
    await pace();
    if (item.kind !== "link") continue;
    item.target = await targetOf(archive, item.entry);
    paths.push(names);
  }
  for (const names of paths) {
    follow(root, names);
    await pace();
  }
}

async function targetOf(archive: Archive, link: ZipEntry): Promise<string> {
  const target = link.bytes > MAX_LINK_BYTES ? "" : String(await buffer(archive.content(link)));
  if (target && !target.includes("\0")) return target;
  throw brokenRule(`The link ${quoted(link.name)} has no usable target.`, "Remove it, or make it again.");
}

async function usageOf(archive: Archive, root: Folder): Promise<UsageFile> {
  const name = pickUsage([...root.children.keys()]);
  const item = name === undefined ? undefined : follow(root, [name]);
  if (item?.kind !== "file") throw missingUsage();
  requireUsageSize(item.entry.bytes);
  return parseUsage(await buffer(archive.content(item.entry)));
}

// Modes are set outright, whatever our umask, because the sandbox runs as another user.

function makeFolder(path: string): void {
  mkdirSync(path);
  chmodSync(path, 0o755);
}

async function writeFile(path: string, entry: ZipEntry, archive: Archive, pace: Pace): Promise<void> {
  const file = openSync(path, "wx");
  try {
    fchmodSync(file, entry.executable ? 0o755 : 0o644);
    for await (const chunk of archive.content(entry)) {
      writeFileSync(file, chunk);
      await pace();
    }
  } finally {
    closeSync(file);
  }
}
