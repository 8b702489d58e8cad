/** Turns what an agent left in the work tree into a commit, or says why it is out of scope. */
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { leadsOut } from "../../server/support/paths.js";
import { truncate } from "../../server/support/text.js";
import type { BaselineTrial } from "./baseline.js";
import { artifactsDir, type ImproveJob } from "./job.js";
import { labelOf } from "./results.js";
import { oneLine, shortList } from "./text.js";
import { listFiles } from "./trial.js";

export const DIFF_FILE = "change.diff";

/** The changes, once they are known to be in scope. It is journalled, so a trial can be run again. */
export interface Candidate {
  fault: string | null;
  commit: string | null;
}

export interface AttemptStart {
  attempt: number;
  parent: string;
  baseline: BaselineTrial;
}

function leadsOutOfScope({ tree, scope }: ImproveJob, path: string): boolean {
  const file = join(tree.dir, path);
  if (!lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const target = existsSync(file) ? realpathSync(file) : resolve(dirname(file), readlinkSync(file));
  const inTree = relative(realpathSync(tree.dir), target);
  return !inTree || leadsOut(inTree) || !scope.allows(inTree);
}

/** Files are compared with the parent's as they are on disk, so it makes no difference what the agent committed. */
export async function collect(
  job: ImproveJob,
  { attempt, parent, baseline }: AttemptStart,
  summary: string,
): Promise<Candidate> {
  const { tree, scope } = job;
  const isByProduct = (path: string): boolean =>
    !scope.isCompanion(path) &&
    (baseline.leftovers.some((left) => (left.endsWith("/") ? path.startsWith(left) : path === left)) ||
      (baseline.rewritten.includes(path) && !scope.allows(path)));
  const changed = (await tree.changes()).filter((path) => !isByProduct(path));
  const ignored = await listFiles(job, "--others", "--ignored", "--exclude-standard");

  // A path that ends in a slash is a repository of its own, which no commit could hold.
  const touched = [...changed, ...ignored.filter((path) => !isByProduct(path))];
  const outside = touched.filter(
    (path) => !scope.allows(path) || path.endsWith("/") || leadsOutOfScope(job, path),
  );

  const subject = truncate(
    `attempt ${labelOf(attempt)}: ${oneLine(summary) || `change ${shortList(changed)}`}`,
    100,
  );
  const commit = await tree.commit({ parent, message: subject, paths: changed });
  await mkdir(artifactsDir(job, attempt), { recursive: true });
  const diff = `--output=${join(artifactsDir(job, attempt), DIFF_FILE)}`;
  await job.checkout.run(["diff-tree", "--patch", "--binary", diff, parent, commit]);

  if (outside.length > 0)
    return { fault: `It touched ${shortList(outside)}, outside what is editable.`, commit: null };
  return changed.length > 0 ? { fault: null, commit } : { fault: "It changed nothing.", commit: null };
}
