/** Commits made beside the owner's index, so that nothing they have staged is swept in or disturbed. */

import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { MINUTE_MS } from "./clock.js";
import { type Checkout, type GitRepository, gitSetting, repository, splitZ } from "./git.js";

export interface Identity {
  name: string;
  email: string;
}

/** Who commits: the owner, or Holdout on a machine where git has been told of nobody. */
export async function gitIdentity(repo: GitRepository): Promise<Identity> {
  const [name = "Holdout", email = "holdout@localhost"] = await Promise.all([
    gitSetting(repo, "user.name"),
    gitSetting(repo, "user.email"),
  ]);
  return { name, email };
}

/** Makes a commit that no branch points to yet. */
export async function commitTree(
  repo: GitRepository,
  {
    tree,
    parent,
    merged,
    message,
  }: { tree: string; parent: string | undefined; merged?: string; message: string },
  committer?: Identity,
): Promise<string> {
  const { name, email } = committer ?? (await gitIdentity(repo));
  const identity = ["-c", `user.name=${name}`, "-c", `user.email=${email}`];
  const input = `${message.replaceAll("\0", "")}\n`;
  const parents = [parent, merged].flatMap((commit) => (commit ? ["-p", commit] : []));
  return repo.run([...identity, "commit-tree", tree, ...parents], { input });
}

export interface CommitContents {
  message: string;
  /** Files and folders to take as they are on disk, even if git ignores them. */
  paths?: readonly string[];
  /** Files to take from memory, by path. */
  contents?: Record<string, string>;
}

/** A commit that is not on the branch yet. */
export interface PreparedCommit {
  sha: string;
  /** Moves the branch, unless someone else has, and updates the change's paths in the index and on disk. */
  apply(): Promise<void>;
}

const withPaths = (repo: GitRepository, args: string[], paths: readonly string[]): Promise<unknown> =>
  paths.length === 0
    ? Promise.resolve()
    : repo.run([...args, "--pathspec-from-file=-", "--pathspec-file-nul"], { input: paths.join("\0") });

/** Its parent is HEAD unless another is given. `merged` is a second parent, which adds no files. */
export async function prepareCommit(
  checkout: Checkout,
  change: CommitContents,
  on: { parent?: string; merged?: string } = {},
): Promise<PreparedCommit> {
  const { message, paths = [], contents = {} } = change;
  const parent = on.parent ?? (await checkout.commitOf("HEAD"));
  const sha = await commitTree(checkout, {
    tree: await writeTree(checkout, parent, change),
    parent,
    merged: on.merged,
    message,
  });
  return {
    sha,
    async apply() {
      await checkout.run(["update-ref", "-m", message.split("\n")[0] ?? "", "HEAD", sha, parent ?? ""]);
      await withPaths(checkout, ["reset", "-q"], paths);
      await withPaths(checkout, ["checkout", "-q", "HEAD"], Object.keys(contents));
    },
  };
}

/** Finishes an `apply` that moved the branch and got no further. */
export async function checkOutHeadsChange(checkout: Checkout): Promise<void> {
  const diff = [
    "diff-tree",
    "-r",
    "-z",
    "--root",
    "--diff-merges=1",
    "--name-only",
    "--no-commit-id",
    "HEAD",
  ];
  await withPaths(checkout, ["reset", "-q"], splitZ(await checkout.run(diff)));
  await withPaths(
    checkout,
    ["checkout", "-q", "HEAD"],
    splitZ(await checkout.run([...diff, "--diff-filter=d"])),
  );
}

async function writeTree(
  checkout: Checkout,
  parent: string | undefined,
  change: CommitContents,
): Promise<string> {
  const index = join(checkout.gitDir, `holdout-index-${randomUUID()}`);
  const staging = repository(checkout.dir, { GIT_INDEX_FILE: index });
  try {
    await staging.run(["read-tree", parent ?? "--empty"]);
    for (const [path, input] of Object.entries(change.contents ?? {})) {
      const blob = await staging.run(["hash-object", "-w", "--stdin"], { input });
      await staging.run(["update-index", "--add", "--cacheinfo", "100644", blob, path]);
    }
    // Second, so that a .gitattributes among the contents already applies.
    await withPaths(staging, ["add", "--all", "--force"], change.paths ?? []);
    return await staging.run(["write-tree"]);
  } finally {
    await rm(index, { force: true });
  }
}

/** Commits exactly this change on the current branch, whatever else is staged. */
export async function commitChange(checkout: Checkout, change: CommitContents): Promise<string> {
  const commit = await prepareCommit(checkout, change);
  await commit.apply();
  return commit.sha;
}

const PUSH_TIMEOUT_MS = 30 * MINUTE_MS;

/** Never forces. Gives git's reason if the remote did not take the commit. */
export async function pushCommit(
  repo: GitRepository,
  { remote, branch }: { remote: string; branch: string },
  commit: string,
): Promise<{ rejection?: string }> {
  const args = ["-c", "advice.pushUpdateRejected=false", "push", "-q", "--", remote];
  const pushed = await repo.tryRun([...args, `${commit}:refs/heads/${branch}`], {
    timeoutMs: PUSH_TIMEOUT_MS,
  });
  return pushed.exitCode === 0 ? {} : { rejection: pushed.stderr.trim() || "it did not answer." };
}
