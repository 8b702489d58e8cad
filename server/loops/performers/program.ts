/** The files that make up a `command` role's program. A step records their digests, so that a replay notices an edit. */
import { readdir, readFile, stat } from "node:fs/promises";
import { isAbsolute, join, relative, resolve } from "node:path";
import { MB } from "../../support/bytes.js";
import { sha256, sha256OfFile } from "../../support/digest.js";
import { isWithin } from "../../support/paths.js";
import type { Role } from "../role.js";

const MAX_SCRIPT_BYTES = MB;

/** SHA-256 by path. Paths are relative inside the project, and absolute outside it. */
export type ProgramDigests = Record<string, string>;

/** Every file that the command names, also inside an `sh -c` line, and the role's `files`. */
export async function programDigests(
  dir: string,
  { command = [], files }: Pick<Role, "command" | "files">,
): Promise<ProgramDigests> {
  const words = command.flatMap((argument) => [argument, ...argument.split(/[\s"'=;|&<>()]+/)]);
  const inFolders = await Promise.all(files.map((name) => filesUnder(resolve(dir, name))));
  const digests: ProgramDigests = {};
  for (const name of new Set([...words, ...files, ...inFolders.flat()])) {
    const inProject = relative(dir, resolve(dir, name)).replaceAll("\\", "/");
    const path = isWithin(dir, resolve(dir, name)) ? inProject : resolve(dir, name);
    const digest = await fileDigest(dir, path);
    if (digest) digests[path] = digest;
  }
  return digests;
}

const filesUnder = async (folder: string): Promise<string[]> =>
  (await readdir(folder, { recursive: true }).catch(() => []))
    .filter((name) => !name.includes("__pycache__"))
    .map((name) => join(folder, name));

/** Null for what is not a file, and for a binary outside the project: an interpreter differs on every machine. */
export async function fileDigest(dir: string, path: string): Promise<string | null> {
  const file = resolve(dir, path);
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile()) return null;
  const bytes = stats.size <= MAX_SCRIPT_BYTES ? await readFile(file).catch(() => undefined) : undefined;
  // A checkout's line ends must change no digest.
  if (bytes && !bytes.includes(0)) return sha256(bytes.toString("latin1").replaceAll("\r\n", "\n"));
  return isAbsolute(path) ? null : sha256OfFile(file).catch(() => null);
}
