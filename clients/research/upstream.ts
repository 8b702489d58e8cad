import { MINUTE_MS } from "../../server/support/clock.js";
import { currentBranch, type GitRepository, gitSetting } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";

/** The branch on a remote that the current branch follows. */
export interface UpstreamBranch {
  remote: string;
  branch: string;
}

const FETCH_TIMEOUT_MS = 2 * MINUTE_MS;

export const trackingRef = ({ remote, branch }: UpstreamBranch): string => `refs/remotes/${remote}/${branch}`;

/** The configured upstream, or else the branch of the same name on `origin`, if that is known. */
export async function upstreamOf(repo: GitRepository): Promise<UpstreamBranch | undefined> {
  const branch = await currentBranch(repo);
  if (!branch) return undefined;
  const [remote, merge] = await Promise.all(
    ["remote", "merge"].map((key) => gitSetting(repo, `branch.${branch}.${key}`)),
  );
  // A branch merely started from another, such as origin/main, is not that branch's to write.
  if (remote && remote !== "." && merge === `refs/heads/${branch}`) return { remote, branch };
  const sameName = { remote: "origin", branch };
  return (await repo.commitOf(trackingRef(sameName))) ? sameName : undefined;
}

export async function fetchUpstream(repo: GitRepository, upstream: UpstreamBranch): Promise<void> {
  const refspec = `+refs/heads/${upstream.branch}:${trackingRef(upstream)}`;
  const args = ["fetch", "-q", "--no-tags", "--no-write-fetch-head", "--", upstream.remote, refspec];
  const { exitCode, stderr } = await repo.tryRun(args, { timeoutMs: FETCH_TIMEOUT_MS });
  if (exitCode === 0 || stderr.includes("couldn't find remote ref")) return;
  throw new Refusal(
    "unreachable",
    `The remote ${upstream.remote} could not be fetched: ${stderr.trim() || "it did not answer."}`,
    `Make \`git fetch ${upstream.remote}\` work without a prompt, then try again.`,
  );
}

/** How many commits each side has that the other lacks, as of the last fetch. */
export async function compareWithUpstream(
  repo: GitRepository,
  upstream: UpstreamBranch,
): Promise<{ ahead: number; behind: number }> {
  const [ours, theirs] = await Promise.all([repo.commitOf("HEAD"), repo.commitOf(trackingRef(upstream))]);
  const only = async (tip: string | undefined, other: string | undefined): Promise<number> =>
    tip && tip !== other
      ? Number(await repo.run(["rev-list", "--count", other ? `${other}..${tip}` : tip]))
      : 0;
  return { ahead: await only(ours, theirs), behind: await only(theirs, ours) };
}
