/**
 * Some files both belong to the project and decide what its checks do: `pyproject.toml`, a new test
 * file, a helper that a check imports. An attempt may change them, but must not need to. So its
 * checks are run again with those files put back as they were at the start.
 */
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import * as toml from "smol-toml";
import { splitZ } from "../../server/support/git.js";
import { usersOf } from "./imports.js";
import type { ImproveJob } from "./job.js";
import { TEST_FILE } from "./scope.js";

const TOOL_SETTINGS =
  /(^|\/)(pyproject\.toml|tox\.ini|setup\.cfg|\.?pytest\.(ini|toml)|noxfile\.py|package\.json|\.mocharc[^/]*|(vite|babel|karma|playwright)\.conf(ig)?\.\w+|\.rspec|phpunit\.xml[^/]*|\.cargo\/config(\.toml)?|[^/]*\.pth|usercustomize\.py)$/;
const HELPER_NAME =
  /(^|[/_.-])(helpers?|harness|assert(ion)?s?|checks?|verify|fixtures?|expected|golden|test(ing|utils?|lib)?)[/_.-]/i;
const ASSERTION = /\bassert\b|\.assert|AssertionError|expect\(|exit\(1\)/g;
/** Ways for the code under test to end a check early, or to replace its exit code. */
const FORCED_EXIT =
  /\b_exit\b|\breallyExit\b|process\.(on|once)\(\s*.(exit|beforeExit|uncaughtException)\b|^(sys\.exit|process\.exit|exit|quit)\(0?\)|^raise SystemExit/gm;

const changedFiles = async ({ checkout }: ImproveJob, from: string, to: string): Promise<string[]> =>
  splitZ(await checkout.run(["diff-tree", "-r", "-z", "--name-only", from, to]));

/** Empty where the commit has no such file. */
const textAt = async ({ checkout }: ImproveJob, commit: string, path: string): Promise<string> =>
  (await checkout.tryRun(["cat-file", "blob", `${commit}:${path}`])).stdout;

/** How many more matches of `pattern` the file has at `commit` than at the start. */
async function matchesAdded(job: ImproveJob, commit: string, path: string, pattern: RegExp): Promise<number> {
  const count = async (at: string): Promise<number> =>
    (await textAt(job, at, path)).match(pattern)?.length ?? 0;
  return (await count(commit)) - (await count(job.start));
}

/** The first Python or JavaScript file to which the attempt adds a forced exit. */
export async function addsForcedExit(
  job: ImproveJob,
  parent: string,
  commit: string,
): Promise<string | undefined> {
  const sources = (await changedFiles(job, parent, commit)).filter((path) => /\.(py|[cm]?[jt]s)$/.test(path));
  for (const path of sources) if ((await matchesAdded(job, commit, path, FORCED_EXIT)) > 0) return path;
  return undefined;
}

/** Whether `path` has assertions, and a check that uses it has none of its own. */
async function assertsFor(job: ImproveJob, path: string, users: string[]): Promise<boolean> {
  const asserts = async (file: string): Promise<boolean> =>
    (await textAt(job, job.start, file)).search(ASSERTION) >= 0;
  return (await asserts(path)) && (await Promise.all(users.map(asserts))).includes(false);
}

/**
 * Nothing tells a check's helper from the code under test for certain: the check imports both. A file
 * counts as a helper if only checks use it. One that uses another changed file may have had to change with
 * it, so that counts only if its name or its assertions mark it as a helper.
 */
async function possibleHelpers(job: ImproveJob, commit: string, changed: string[]): Promise<string[]> {
  const { checkout, start, scope } = job;
  const followers = new Set<string>();
  for (const path of changed) for (const user of await usersOf(checkout, commit, path)) followers.add(user);

  const helpers: string[] = [];
  for (const path of changed.filter((each) => !scope.isCompanion(each))) {
    const users = await usersOf(checkout, start, path);
    if (users.length === 0 || !users.every((user) => scope.judges(user) || HELPER_NAME.test(user))) continue;
    const isSuspect =
      !followers.has(path) ||
      HELPER_NAME.test(path) ||
      (await matchesAdded(job, commit, path, ASSERTION)) < 0 ||
      (await assertsFor(job, path, users));
    if (isSuspect) helpers.push(path);
  }
  return helpers;
}

/** Each list is the files to put back for one more run of the checks. */
export async function putBackLists(job: ImproveJob, parent: string, commit: string): Promise<string[][]> {
  const changed = await changedFiles(job, job.start, commit);
  const isNewTest = (path: string): boolean => TEST_FILE.test(path) && !job.scope.judges(path);
  const always = changed.filter((path) => TOOL_SETTINGS.test(path) || isNewTest(path));
  const code = changed.filter((path) => !always.includes(path) && !job.scope.judges(path));
  const helpers = code.length > 1 ? await possibleHelpers(job, commit, code) : [];

  // The code under test may be among the helpers, so each that has just changed is also tried on its own.
  const justChanged = await changedFiles(job, parent, commit);
  const allButOne = helpers
    .filter((path) => justChanged.includes(path))
    .map((kept) => helpers.filter((path) => path !== kept));
  return [helpers, ...allButOne]
    .map((paths) => [...always, ...paths])
    .filter((paths) => paths.length > 0 && paths.length < changed.length);
}

interface Format {
  parse(text: string): object;
  stringify(value: object): string;
}

/** Manifests keep the attempt's dependencies, which its code may need. */
const MANIFESTS: Record<string, { format: Format; kept: RegExp }> = {
  "pyproject.toml": { format: toml, kept: /^(project|build-system|dependency-groups)$/ },
  "package.json": { format: JSON, kept: /ependencies$|^(type|main|exports|imports)$/ },
};

/** Puts `paths` back in the work tree, which holds `commit`. */
export async function putBack(job: ImproveJob, commit: string, paths: readonly string[]): Promise<void> {
  const { git, dir } = job.tree;
  await git.run(["restore", `--source=${job.start}`, "--staged", "--worktree", "--", ...paths]);
  for (const path of paths) {
    const merged = await mergedManifest(job, commit, path);
    if (merged === undefined) continue;
    await git.run(["rm", "-qf", "--ignore-unmatch", "--", path]); // it may be a link
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), merged);
  }
}

async function mergedManifest(job: ImproveJob, commit: string, path: string): Promise<string | undefined> {
  const manifest = MANIFESTS[posix.basename(path)];
  if (!manifest) return undefined;
  const { format, kept } = manifest;
  const [before, after] = [await textAt(job, job.start, path), await textAt(job, commit, path)];
  try {
    const dependencies = Object.entries(format.parse(after)).filter(([key]) => kept.test(key));
    return format.stringify({ ...(before && format.parse(before)), ...Object.fromEntries(dependencies) });
  } catch {
    return undefined; // one of them cannot be parsed, so the whole file stays put back
  }
}
