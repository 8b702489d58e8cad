/**
 * A push sends a commit with all its ancestors, and the owner's own unpushed commits are not ours to
 * send. Where there are some, the step is committed on top of the remote's branch instead, and that
 * commit is merged into the local one.
 */
import { type Checkout, splitZ } from "../../server/support/git.js";
import {
  type CommitContents,
  commitTree,
  type PreparedCommit,
  prepareCommit,
} from "../../server/support/git-commit.js";
import { isWithin } from "../../server/support/paths.js";
import { HISTORY_DIR } from "./runs.js";
import { STARTING_FILES } from "./texts.js";
import { trackingRef, type UpstreamBranch } from "./upstream.js";

export interface StepCommits {
  /** For the local branch. */
  local: PreparedCommit;
  /** For the remote. There is none without a remote, or while the owner has never pushed this branch. */
  toPush?: string;
}

export async function prepareStep(
  checkout: Checkout,
  change: CommitContents,
  upstream: UpstreamBranch | undefined,
): Promise<StepCommits> {
  const local = await prepareCommit(checkout, change);
  if (!upstream) return { local };
  const remoteTip = await checkout.commitOf(trackingRef(upstream));
  if (!(await bringsOtherWork(checkout, local.sha, remoteTip))) return { local, toPush: local.sha };
  if (!remoteTip) return { local };

  // The history is taken whole, since it may hold a step that an earlier push failed to deliver.
  const onRemote = await prepareCommit(checkout, change, { parent: remoteTip });
  const entriesOf = async (commit: string, ofHistory: boolean): Promise<string[]> =>
    splitZ(await checkout.run(["ls-tree", "-z", commit])).filter(
      (entry) => entry.endsWith(`\t${HISTORY_DIR}`) === ofHistory,
    );
  const entries = [...(await entriesOf(onRemote.sha, false)), ...(await entriesOf(local.sha, true))];
  const tree = await checkout.run(["mktree", "-z"], { input: entries.map((entry) => `${entry}\0`).join("") });
  const toPush = await commitTree(checkout, { tree, parent: remoteTip, message: change.message });
  return { toPush, local: await prepareCommit(checkout, change, { merged: toPush }) };
}

/** Whether pushing `commit` would send a change to anything but the research's own files. */
async function bringsOtherWork(checkout: Checkout, commit: string, remoteTip?: string): Promise<boolean> {
  const log = [
    "log",
    "-z",
    "-m",
    "--root",
    "--name-only",
    "--no-renames",
    "--no-show-signature",
    "--format=",
  ];
  const paths = splitZ(await checkout.run([...log, commit, ...(remoteTip ? [`^${remoteTip}`] : []), "--"]));
  return paths.some((path) => !isWithin(HISTORY_DIR, path) && !Object.hasOwn(STARTING_FILES, path));
}
