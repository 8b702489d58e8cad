/** Which of a folder's files go into its zip. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import picomatch from "picomatch";

export interface LeftOut {
  /** The path of a folder ends in `/`. */
  path: string;
  /** `private` is never packed; `ignored` is packed on request; `special` is a socket, pipe or device. */
  why: "private" | "ignored" | "special";
}

export interface Selection {
  /** Files, links and empty folders, from the top, in a fixed order. */
  paths: string[];
  leftOut: LeftOut[];
}

interface IgnoreFile {
  dir: string;
  patterns: Ignore;
}

export const isPrivateName = (name: string): boolean => /^(\.git|\.holdout(-work)?|\.env.*)$/is.test(name);

/** `include` holds globs for what to take although a .gitignore names it. `dir` is absolute. */
export function selectFiles(dir: string, include: readonly string[]): Selection {
  const included = picomatch(include.flatMap(spellings), { dot: true });
  const selection: Selection = { paths: [], leftOut: [] };
  const { paths, leftOut } = selection;

  function visit(under: string, above: IgnoreFile[], allIgnored: boolean): void {
    const here = join(dir, under);
    const ignoreFiles = [...ignoreFileIn(here), ...above];
    const children = readdirSync(here, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    if (under && children.length === 0 && !allIgnored) paths.push(under);

    for (const child of children) {
      const isFolder = child.isDirectory();
      const path = under + child.name + (isFolder ? "/" : "");
      const ignored = allIgnored || isIgnored(ignoreFiles, join(here, child.name), isFolder);
      if (isPrivateName(child.name)) leftOut.push({ path, why: "private" });
      else if (isFolder && ignored) visitIgnored(path);
      else if (isFolder) visit(path, ignoreFiles, false);
      else if (ignored && !included(path)) leftOut.push({ path, why: "ignored" });
      else if (child.isFile() || child.isSymbolicLink()) paths.push(path);
      else leftOut.push({ path, why: "special" });
    }
  }

  /** A folder from which nothing is taken is listed as one line. */
  function visitIgnored(path: string): void {
    const [taken, listed] = [paths.length, leftOut.length];
    if (include.length > 0) visit(path, [], true);
    if (paths.length === taken) leftOut.splice(listed, Infinity, { path, why: "ignored" });
  }

  visit("", ignoreFilesAbove(dir), false);
  return selection;
}

/** As in a .gitignore: a folder stands for all it holds, and a bare name matches at any depth. */
function spellings(glob: string): string[] {
  const bare = glob.replace(/\/$/, "");
  const pattern = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
  return [pattern, `${pattern}/**`];
}

function ignoreFileIn(dir: string): IgnoreFile[] {
  const file = join(dir, ".gitignore");
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return [];
  const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(readFileSync(file, "utf8"));
  return [{ dir, patterns }];
}

/** The ignore rules of the repository around `dir`. They are dropped if they ignore `dir` itself, such as a build folder. */
function ignoreFilesAbove(dir: string): IgnoreFile[] {
  const found: IgnoreFile[] = [];
  for (let at = dir; !existsSync(join(at, ".git")); at = dirname(at)) {
    if (at === dirname(at)) return [];
    found.push(...ignoreFileIn(dirname(at)));
  }
  return isIgnored(found, join(dir, "USAGE.md"), false) ? [] : found;
}

/** The nearest .gitignore with a matching rule decides. */
function isIgnored(nearestFirst: IgnoreFile[], path: string, isFolder: boolean): boolean {
  for (const { dir, patterns } of nearestFirst) {
    const { ignored, unignored } = patterns.test(
      relative(dir, path).replaceAll(sep, "/") + (isFolder ? "/" : ""),
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}
