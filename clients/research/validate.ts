import { existsSync } from "node:fs";
import { join } from "node:path";
import type { GitRepository } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";
import { committedVersions, historyProblems, type Version, wasEnforced } from "./history.js";
import { problemsOf } from "./rules.js";
import { HISTORY_DIR, type ResearchRun, readRun, runPaths } from "./runs.js";

export interface Validation {
  ok: boolean;
  runs: { path: string; pinned: boolean; problems: string[] }[];
}

export const RESTORE_HINT =
  "Restore the file as it was saved (`git log -- PATH`, then `git checkout COMMIT -- PATH`), and put new conclusions in a later run. Or abandon this one.";

const allProblems = async (run: ResearchRun, versions: Version[] | undefined): Promise<string[]> => [
  ...(await problemsOf(run)),
  ...historyProblems(run, versions),
];

/** Nothing is built on a run that has been tampered with. One completed before Holdout is taken as it is. */
export async function requireValid(repo: GitRepository, run: ResearchRun): Promise<void> {
  const versions = (await committedVersions(repo, run.path)).get(run.path);
  const isInherited = run.manifest.status === "COMPLETED" && !run.manifest.enforced_by;
  refuseProblems(run, isInherited ? historyProblems(run, versions) : await allProblems(run, versions));
}

export function refuseProblems({ path }: ResearchRun, problems: string[]): void {
  if (problems.length === 0) return;
  throw new Refusal(
    "digest_mismatch",
    `${path} does not validate. ${problems.slice(0, 10).join(" ")}`,
    RESTORE_HINT,
  );
}

/** Checks the run at `only`, or else every run that there is or ever was. */
export async function validate(repo: GitRepository, only?: string): Promise<Validation> {
  if ((await repo.run(["rev-parse", "--is-shallow-repository"])) === "true") {
    throw new Refusal(
      "wrong_state",
      "This clone is shallow, and only the whole history shows whether a pinned hash was changed.",
      "Run `git fetch --unshallow`. In GitHub Actions, give the checkout `fetch-depth: 0`.",
    );
  }
  const versions = await committedVersions(repo, only);
  const present = new Set(runPaths(repo.dir));
  const ids = new Map<string, string>();

  async function check(path: string): Promise<Validation["runs"][number]> {
    try {
      const run = readRun(repo.dir, path);
      const { run_id: id, parent_run: parent, enforced_by } = run.manifest;
      const problems = await allProblems(run, versions.get(path));
      if (!enforced_by) return { path, pinned: false, problems };
      // A run from before Holdout may spell its parent's path another way, and can no longer change it.
      if (parent.path?.startsWith(HISTORY_DIR) && !existsSync(join(repo.dir, parent.path)))
        problems.push(`Its parent ${parent.path} is missing.`);
      if (ids.has(id)) problems.push(`Its run_id is also that of ${ids.get(id)}.`);
      ids.set(id, path);
      return { path, pinned: true, problems };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { path, pinned: false, problems: [error.message] };
    }
  }

  const runs: Validation["runs"] = [];
  for (const path of only ? [only] : [...present].sort()) runs.push(await check(path));
  for (const [path, history] of versions) {
    if (present.has(path) || !wasEnforced(history)) continue;
    runs.push({ path, pinned: true, problems: ["The run was deleted or moved."] });
  }
  return { ok: runs.every(({ problems }) => problems.length === 0), runs };
}
