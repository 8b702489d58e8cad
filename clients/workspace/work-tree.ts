/**
 * A folder where an agent works on a commit. It has a `.git` of its own that only borrows the
 * owner's objects, so an agent may commit, stash or reconfigure there and reach nothing of the
 * owner's. That `.git` is never trusted: files are read through the owner's repository, with an
 * index kept beside the folder. Nothing is held in memory, so a work tree outlives a crash.
 */
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Checkout, type GitRepository, gitPath, repository, splitZ } from "../../server/support/git.js";
import { commitTree, gitIdentity } from "../../server/support/git-commit.js";
import { memoize } from "../../server/support/memoize.js";
import { remove } from "../../server/support/paths.js";
import { runProcess } from "../../server/support/process.js";

export interface WorkTree {
  dir: string;
  /** Makes the folder hold exactly `commit`, given by its full id. */
  reset(commit: string): Promise<void>;
  /** Every path added, changed or removed since the reset, committed or not, less what git ignores. */
  changes(): Promise<string[]>;
  /** Commits `paths` (by default, `changes()`) on top of the reset's commit, and moves no branch. */
  commit(change: { parent: string; message: string; paths?: readonly string[] }): Promise<string>;
  /** Git on these files, through the owner's repository. */
  git: GitRepository;
  remove(): Promise<void>;
}

/** The owner's object folder, which a sandbox must show read-only for git to work in a work tree. */
export const objectsDir = (checkout: Checkout): Promise<string> => gitPath(checkout, "objects");

/** Tools leave folders that their own user may not change or read, as Go does its modules. */
async function despitePermissions<Result>(dir: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch {
    await runProcess(["chmod", "-R", "u+rwX", dir]); // which follows no link on the way down
    return work();
  }
}

/** Deletes a folder that an agent has worked in. */
export const removeWorkedIn = (dir: string): Promise<void> => despitePermissions(dir, () => remove(dir));

export function workTree(checkout: Checkout, dir: string): WorkTree {
  const index = `${dir}.index`;
  const git = unfiltered(checkout, dir, {
    GIT_DIR: checkout.gitDir,
    GIT_WORK_TREE: dir,
    GIT_INDEX_FILE: index,
  });
  const borrowed = memoize(() => borrowedFrom(checkout));
  const changes = async (): Promise<string[]> =>
    splitZ(await git.run(["ls-files", "-z", "--exclude-standard", "--modified", "--others"]));

  async function removeAll(): Promise<void> {
    await Promise.all([removeWorkedIn(dir), remove(index), remove(`${index}.lock`)]);
  }

  async function reset(commit: string): Promise<void> {
    await removeAll();
    await mkdir(dir, { recursive: true });
    await git.run(["read-tree", "--reset", "-u", "--no-sparse-checkout", commit]);
    await addOwnGitDir(dir, commit, await borrowed());
    await copyFile(index, join(dir, ".git/index"));
  }

  const commit: WorkTree["commit"] = async ({ parent, message, paths }) => {
    // Staged in a copy, so that `changes` still counts from the reset if this is repeated.
    const env = { GIT_INDEX_FILE: `${index}.staging` };
    await remove(`${env.GIT_INDEX_FILE}.lock`);
    await git.run(["read-tree", parent], { env });
    const stage = (flags: string[], staged: string[]): Promise<string> =>
      git.run(["update-index", ...flags, "-z", "--stdin"], {
        env,
        input: staged.map((path) => `${path}\0`).join(""),
      });
    const changed = [...(paths ?? (await changes()))];
    await stage(["--force-remove"], changed);
    const present = changed.filter((path) => liesIn(dir, path));
    await despitePermissions(dir, () => stage(["--add", "--replace"], present));
    const tree = await git.run(["write-tree"], { env });
    await remove(env.GIT_INDEX_FILE);
    return commitTree(checkout, { tree, parent, message }, (await borrowed()).identity);
  };

  return { dir, git, reset, changes, commit, remove: removeAll };
}

/**
 * A filter runs on the host, in the work tree, and the owner's may name a script there that an agent
 * has rewritten. So all are switched off, but for Git LFS.
 */
function unfiltered(checkout: Checkout, dir: string, env: NodeJS.ProcessEnv): GitRepository {
  async function open(): Promise<GitRepository> {
    const { stdout } = await checkout.tryRun(["config", "-z", "--name-only", "--get-regexp", "^filter\\."]);
    const keys = splitZ(stdout).filter((key) => !key.startsWith("filter.lfs."));
    const blanks = keys.flatMap((key, at) => [
      [`GIT_CONFIG_KEY_${at}`, key],
      [`GIT_CONFIG_VALUE_${at}`, ""],
    ]);
    return repository(dir, { ...env, ...Object.fromEntries(blanks), GIT_CONFIG_COUNT: String(keys.length) });
  }
  const opened = memoize(open);
  return {
    dir,
    run: async (args, options) => (await opened()).run(args, options),
    tryRun: async (args, options) => (await opened()).tryRun(args, options),
    commitOf: (revision) => checkout.commitOf(revision),
  };
}

/** Whether `path` is a file or a link that is reached through no link. */
function liesIn(dir: string, path: string): boolean {
  const file = join(realpathSync(dir), path);
  if (!existsSync(dirname(file)) || realpathSync(dirname(file)) !== dirname(file)) return false;
  const stats = lstatSync(dirname(file)).isDirectory() && lstatSync(file, { throwIfNoEntry: false });
  return Boolean(stats && (stats.isFile() || stats.isSymbolicLink()));
}

/** What a work tree takes from the owner's repository. It is asked for once, not at every reset. */
async function borrowedFrom(checkout: Checkout) {
  const [objects, shallow, identity] = await Promise.all([
    objectsDir(checkout),
    gitPath(checkout, "shallow"),
    gitIdentity(checkout),
  ]);
  return { objects, shallow, identity };
}

async function addOwnGitDir(
  dir: string,
  commit: string,
  { objects, shallow, identity }: Awaited<ReturnType<typeof borrowedFrom>>,
): Promise<void> {
  const own = repository(dir);
  await own.run(["init", "-q", "--template=", `--object-format=${commit.length === 64 ? "sha256" : "sha1"}`]);
  await writeFile(join(dir, ".git/objects/info/alternates"), `${objects}\n`);
  if (existsSync(shallow)) await copyFile(shallow, join(dir, ".git/shallow"));
  await own.run(["update-ref", "HEAD", commit]);
  await own.run(["config", "user.name", identity.name]);
  await own.run(["config", "user.email", identity.email]);
}
