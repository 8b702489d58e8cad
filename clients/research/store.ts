/**
 * How a transition is saved. Writers in one checkout take turns under a lock. Writers in different
 * checkouts meet at the remote: a commit is pushed before it is put on the local branch, so of two
 * that race, one happens whole and the other leaves its checkout as it was.
 */
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE_MS } from "../../server/support/clock.js";
import { type Lock, tryLock } from "../../server/support/database.js";
import { type Checkout, currentBranch } from "../../server/support/git.js";
import {
  type CommitContents,
  checkOutHeadsChange,
  type PreparedCommit,
  pushCommit,
} from "../../server/support/git-commit.js";
import { Refusal } from "../../server/support/refusal.js";
import { plural, readText } from "../../server/support/text.js";
import { prepareStep } from "./publish.js";
import { compareWithUpstream, fetchUpstream, upstreamOf } from "./upstream.js";

const LOCK_RETRY_MS = 25;
const LOCK_WAIT_MS = 2 * MINUTE_MS;

async function waitForLock(file: string): Promise<Lock> {
  for (let waitedMs = 0; waitedMs < LOCK_WAIT_MS; waitedMs += LOCK_RETRY_MS) {
    const lock = tryLock(file);
    if (lock) return lock;
    await sleep(LOCK_RETRY_MS);
  }
  throw new Refusal("busy", "Another writer is still saving in this checkout.", "Try again in a moment.");
}

/** Names the commit that is being put on the branch and on disk. */
const applyingFile = ({ gitDir }: Checkout): string => join(gitDir, "holdout-research.applying");

async function apply(checkout: Checkout, commit: PreparedCommit): Promise<void> {
  await writeFile(applyingFile(checkout), commit.sha);
  await commit.apply();
  await rm(applyingFile(checkout));
}

/** A crash, or another git holding the index, can leave a step on the branch and not yet on disk. */
async function finishApplying(checkout: Checkout): Promise<void> {
  const file = applyingFile(checkout);
  if (!existsSync(file)) return;
  if (readText(file) === (await checkout.commitOf("HEAD"))) await checkOutHeadsChange(checkout);
  await rm(file);
}

export async function withCheckoutLock<Result>(
  checkout: Checkout,
  work: () => Promise<Result>,
): Promise<Result> {
  const lock = await waitForLock(join(checkout.gitDir, "holdout-research.lock"));
  try {
    await finishApplying(checkout);
    return await work();
  } finally {
    lock.release();
  }
}

/** Why this checkout is out of date, if it is. Without `fetch`, as far as the last fetch knew. */
export async function whyOutOfDate(
  checkout: Checkout,
  { fetch }: { fetch: boolean },
): Promise<Refusal | undefined> {
  const upstream = await upstreamOf(checkout);
  if (!upstream) return undefined;
  if (fetch) await fetchUpstream(checkout, upstream);
  const { ahead, behind } = await compareWithUpstream(checkout, upstream);
  if (behind === 0) return undefined;

  const { remote, branch } = upstream;
  const [how, flag] = ahead
    ? [`has diverged from ${remote}/${branch} (${ahead} ahead, ${behind} behind)`, "--rebase"]
    : [`is ${plural(behind, "commit")} behind ${remote}/${branch}`, "--ff-only"];
  const hint = `Run \`git pull ${flag} ${remote} ${branch}\` in it, then try again.`;
  return new Refusal("wrong_state", `This checkout ${how}.`, hint);
}

export async function requireCurrent(checkout: Checkout): Promise<void> {
  const stale = await whyOutOfDate(checkout, { fetch: true });
  if (stale) throw stale;
}

/** Runs `work` alone, on a branch that has all that its remote has. */
export const withCurrentCheckout = <Result>(
  checkout: Checkout,
  work: () => Promise<Result>,
): Promise<Result> =>
  withCheckoutLock(checkout, async () => {
    if (!(await currentBranch(checkout)) || existsSync(join(checkout.gitDir, "MERGE_HEAD"))) {
      const hint = "Finish the merge or rebase, or `git switch` to a branch.";
      throw new Refusal("wrong_state", "This checkout is in the middle of a merge, or on no branch.", hint);
    }
    await requireCurrent(checkout);
    return work();
  });

export interface SaveOptions {
  /** Keeps the commit locally if its push fails. Results need this, since repeating the call cannot recreate them. */
  keepIfRejected?: boolean;
}

export async function save(
  checkout: Checkout,
  change: CommitContents,
  options: SaveOptions = {},
): Promise<string> {
  const upstream = await upstreamOf(checkout);
  const { local: commit, toPush } = await prepareStep(checkout, change, upstream);
  const { rejection } = upstream && toPush ? await pushCommit(checkout, upstream, toPush) : {};
  if (!rejection || options.keepIfRejected) await apply(checkout, commit);
  if (!upstream || !rejection) return toPush ?? commit.sha;

  const from = `${upstream.remote} ${upstream.branch}`;
  if (options.keepIfRejected) {
    const message = `It is saved here as commit ${commit.sha}, but the remote did not take it: ${rejection}`;
    throw new Refusal("wrong_state", message, `Run \`git pull --rebase ${from} && git push ${from}\`.`);
  }
  const ref = `refs/holdout/rejected/${commit.sha.slice(0, 12)}`;
  await checkout.run(["update-ref", ref, commit.sha]);
  throw new Refusal(
    "wrong_state",
    `The remote did not take the change, so the run is as it was: ${rejection}`,
    `Run \`git pull --rebase ${from}\`, then try again. What you wrote is kept: \`git show ${ref}\`.`,
  );
}
