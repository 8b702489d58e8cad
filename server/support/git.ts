/** The git command, for people's own repositories. The benchmark store needs no git installed. */
import { type ProcessOptions, type ProcessResult, runProcess } from "./process.js";
import { codeOf, Refusal } from "./refusal.js";

/** An agent may have written the work tree, so nothing in it gets to run as a hook. */
const SAFE_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"];

export interface Repository {
  dir: string;
  /** Gives stdout less its last line end. A failure is a refusal that quotes git. */
  run(args: readonly string[], options?: ProcessOptions): Promise<string>;
  /** For commands whose failure is an answer. */
  attempt(args: readonly string[], options?: ProcessOptions): Promise<ProcessResult>;
  /** The commit that `revision` names, if there is one. */
  commitOf(revision: string): Promise<string | undefined>;
}

export function repository(dir: string): Repository {
  async function attempt(args: readonly string[], options: ProcessOptions = {}): Promise<ProcessResult> {
    const env = { ...process.env, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C", ...options.env };
    const settings = SAFE_SETTINGS.flatMap((setting) => ["-c", setting]);
    try {
      return await runProcess(["git", "-C", dir, ...settings, ...args], { ...options, env });
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      throw new Refusal("not_found", "git is not installed.", "Install git, then run this again.");
    }
  }

  async function run(args: readonly string[], options?: ProcessOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await attempt(args, options);
    if (exitCode === 0) return stdout.replace(/\n$/, "");
    throw new Refusal(
      "wrong_state",
      `git ${args[0]} failed in ${dir}: ${(stderr || stdout).trim()}`,
      "Put right what git reports, then run this again.",
    );
  }

  async function commitOf(revision: string): Promise<string | undefined> {
    const found = await attempt(["rev-parse", "-q", "--verify", "--end-of-options", `${revision}^{commit}`]);
    return found.exitCode === 0 ? found.stdout.trim() : undefined;
  }

  return { dir, run, attempt, commitOf };
}
