/** Reads the owner's repository. Nothing is written there: every checkout has an index of its own. */
import { existsSync, realpathSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { type Checkout, openCheckout, splitZ } from "../../support/git.js";
import { isWithin } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import type { RepositorySettings } from "../../task/settings/repository.js";

export interface RepositorySource {
  git: Checkout;
  /** The folder that the owner named, from the repository's top. */
  named: string;
  start: string;
  fix: string | null;
}

export async function openSource(
  dir: string,
  path: string,
  settings: RepositorySettings,
): Promise<RepositorySource> {
  if ((settings.fix === null) === (settings.hidden === null)) {
    throw new Refusal(
      "bad_input",
      "A repository task needs either a fix or hidden tests.",
      "Give --fix REV, the commit that holds a fix and its tests, or --hidden TESTS, tests that were written first.",
    );
  }
  const git = await openCheckout(resolve(dir, path));
  if (isWithin(git.dir, existsSync(dir) ? realpathSync(dir) : dir)) {
    throw new Refusal(
      "bad_input",
      `${dir} is inside the repository, which init never changes, and where an agent could read the hidden tests.`,
      `Name a folder outside it: holdout init ${git.dir}-task --repo ${path} …`,
    );
  }
  async function commitOf(revision: string, hint: string): Promise<string> {
    const commit = await git.commitOf(revision);
    if (commit) return commit;
    throw new Refusal("not_found", `${git.dir} has no commit ${revision}.`, hint);
  }
  const fix = settings.fix && (await commitOf(settings.fix, "Give --fix a commit that `git log` shows."));
  const start = await commitOf(
    settings.start ?? (fix ? `${fix}^` : "HEAD"),
    "Name the commit to start from with --start. In a shallow clone, fetch more history.",
  );
  return { git, named: relative(git.dir, realpathSync(resolve(dir, path))) || ".", start, fix };
}

/** The files of a commit. Submodules are not among them. */
export async function filesAt({ git }: RepositorySource, commit: string): Promise<string[]> {
  const entries = splitZ(await git.run(["ls-tree", "-r", "-z", commit]));
  return entries
    .filter((entry) => !entry.startsWith("160000"))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1));
}

/** Empty where there is no such file. */
export const textAt = async ({ git }: RepositorySource, commit: string, path: string): Promise<string> =>
  (await git.tryRun(["cat-file", "blob", `${commit}:${path}`])).stdout;

/** What the fix adds, changes or deletes. */
export async function changedByFix({ git, start, fix }: Omit<RepositorySource, "named">): Promise<string[]> {
  return fix
    ? splitZ(await git.run(["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", start, fix]))
    : [];
}

/** Writes a commit's files, or only `paths` of them, into `dir`. */
export async function checkOut(
  { git }: RepositorySource,
  commit: string,
  dir: string,
  paths?: string[],
): Promise<void> {
  await mkdir(dir, { recursive: true });
  const env = { GIT_INDEX_FILE: `${dir}.index` };
  const plain = [
    "-c",
    "core.autocrlf=false",
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "core.splitIndex=false",
  ];
  await git.run([...plain, "read-tree", commit], { env });
  const which = paths ? ["-z", "--stdin"] : ["--all"];
  await git.run([...plain, "checkout-index", `--prefix=${dir}/`, ...which], {
    env,
    input: paths?.join("\0"),
  });
  await rm(env.GIT_INDEX_FILE);
}

/** The fix's changes to `paths`, as a deliverable would hand them in. */
export async function writeFixPatch(
  { git, start, fix }: RepositorySource,
  paths: string[],
  file: string,
): Promise<void> {
  await git.run([
    "diff-tree",
    "-r",
    "-p",
    "--binary",
    `--output=${file}`,
    start,
    fix as string,
    "--",
    ...paths,
  ]);
}
