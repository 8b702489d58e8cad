import { MINUTE_MS } from "./clock.js";
import type { GitRepository } from "./git.js";

const PUSH_TIMEOUT_MS = 30 * MINUTE_MS;

/** Never forces. Gives git's reason if the remote did not take the commit. */
export async function pushCommit(
  repo: GitRepository,
  { remote, branch }: { remote: string; branch: string },
  commit: string,
): Promise<{ rejection?: string }> {
  const args = ["-c", "advice.pushUpdateRejected=false", "push", "-q", "--", remote];
  const pushed = await repo.attempt([...args, `${commit}:refs/heads/${branch}`], {
    timeoutMs: PUSH_TIMEOUT_MS,
  });
  return pushed.exitCode === 0 ? {} : { rejection: pushed.stderr.trim() || "it did not answer." };
}
