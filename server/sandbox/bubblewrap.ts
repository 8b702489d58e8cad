/** The arguments that every use of bubblewrap shares. */
import { accessSync, constants, lstatSync, readlinkSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { bubblewrapMissing, notLinux } from "./diagnosis.js";

export const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/** Namespaces of its own, no way to make more, no terminal, and no life beyond its parent's. */
export const ISOLATION = [
  "--unshare-all",
  "--unshare-user",
  "--disable-userns",
  "--new-session",
  "--die-with-parent",
];

export function findBubblewrap(env: NodeJS.ProcessEnv): string {
  if (process.platform !== "linux") throw notLinux(process.platform);
  const found = findProgram("bwrap", env);
  if (!found) throw bubblewrapMissing();
  return found;
}

/** The file that a shell would run for this name. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = name.includes("/") ? ["."] : (env.PATH ?? SYSTEM_PATH).split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The system's programs and libraries, read-only. Most of their folders are links into `/usr`. */
export const systemArgs = (): string[] =>
  SYSTEM_FOLDERS.flatMap((path) => {
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (!entry) return [];
    return entry.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
  });

export const envArgs = (env: Readonly<Record<string, string>>): string[] =>
  Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]);

/** The folders that hold `path`, outermost first, without `/`. */
export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === "/" ? [] : [...ancestors(parent), parent];
}

/** A later mount covers an earlier one, so outer paths must come first. */
export const outerFirst = (a: { path: string }, b: { path: string }): number => a.path.length - b.path.length;
