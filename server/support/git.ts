/** The git command, for people's own repositories. The benchmark store needs no git installed. */
import { resolve } from "node:path";
import { type ProcessOptions, type ProcessResult, runProcess } from "./process.js";
import { codeOf, Refusal } from "./refusal.js";

/** An agent may have written the work tree, so nothing in it gets to run as a hook. */
const SAFE_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"];

const PLAIN_GIT = { GIT_TERMINAL_PROMPT: "0", GIT_LITERAL_PATHSPECS: "1", LC_ALL: "C" };

/** Inside a git hook, these would send a command to another repository than the one it is run in. */
export const withoutGitLocation = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv => ({
  ...env,
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
});

export interface GitRepository {
  dir: string;
  /** Gives stdout less its last line end. A failure is a refusal that quotes git. */
  run(args: readonly string[], options?: ProcessOptions): Promise<string>;
  /** For commands whose failure is an answer. */
  tryRun(args: readonly string[], options?: ProcessOptions): Promise<ProcessResult>;
  /** The commit that `revision` names, if there is one. */
  commitOf(revision: string): Promise<string | undefined>;
}

/** `fixedEnv` goes to every command, to name another index or git folder. */
export function repository(dir: string, fixedEnv: NodeJS.ProcessEnv = {}): GitRepository {
  async function tryRun(args: readonly string[], options: ProcessOptions = {}): Promise<ProcessResult> {
    const env = { ...withoutGitLocation(process.env), ...PLAIN_GIT, ...fixedEnv, ...options.env };
    const settings = SAFE_SETTINGS.flatMap((setting) => ["-c", setting]);
    try {
      return await runProcess(["git", "-C", dir, ...settings, ...args], { ...options, env });
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      throw new Refusal("not_found", "git is not installed.", "Install git, then run this again.");
    }
  }

  async function run(args: readonly string[], options?: ProcessOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await tryRun(args, options);
    if (exitCode === 0) return stdout.replace(/\n$/, "");
    throw new Refusal(
      "wrong_state",
      `git ${args[0]} failed in ${dir}: ${(stderr || stdout).trim()}`,
      "Put right what git reports, then run this again.",
    );
  }

  async function commitOf(revision: string): Promise<string | undefined> {
    const found = await tryRun(["rev-parse", "-q", "--verify", "--end-of-options", `${revision}^{commit}`]);
    return found.exitCode === 0 ? found.stdout.trim() : undefined;
  }

  return { dir, run, tryRun, commitOf };
}

/** A repository's top folder, with the folder where git keeps that checkout's state. */
export interface Checkout extends GitRepository {
  gitDir: string;
}

/** The checkout that holds `dir`. */
export async function openCheckout(dir: string): Promise<Checkout> {
  const found = await repository(dir).tryRun(["rev-parse", "--show-toplevel", "--absolute-git-dir"]);
  const [top, gitDir] = found.stdout.split("\n");
  if (found.exitCode === 0 && top && gitDir) return { ...repository(top), gitDir };
  throw new Refusal(
    "not_found",
    `${resolve(dir)} is not in a git checkout (${found.stderr.trim()}).`,
    "Go to your repository, or make one with `git init`.",
  );
}

/** Splits what git prints under `-z`. */
export const splitZ = (output: string): string[] => output.split("\0").filter(Boolean);

/** What differs from HEAD in a checkout, less what git ignores. A folder that is all new is one path. */
export async function uncommittedPaths(repo: GitRepository): Promise<string[]> {
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
  return splitZ(await repo.run(status, { env: { GIT_OPTIONAL_LOCKS: "0" } })).map((line) => line.slice(3));
}

/** A commit counts as its own ancestor. */
export const isAncestor = async (repo: GitRepository, older: string, newer: string): Promise<boolean> =>
  (await repo.tryRun(["merge-base", "--is-ancestor", older, newer])).exitCode === 0;

/** Undefined when HEAD is detached. */
export async function currentBranch(repo: GitRepository): Promise<string | undefined> {
  return (await repo.tryRun(["branch", "--show-current"])).stdout.trim() || undefined;
}

export async function gitSetting(repo: GitRepository, key: string): Promise<string | undefined> {
  return (await repo.tryRun(["config", "--get", key])).stdout.trim() || undefined;
}

/** Where git keeps `name`, such as `objects`, which linked work trees share. */
export const gitPath = async (repo: GitRepository, name: string): Promise<string> =>
  resolve(repo.dir, await repo.run(["rev-parse", "--git-path", name]));
