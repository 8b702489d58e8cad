/**
 * Each run works in a folder of its own under `.holdout-work/runs/`, so the owner's checkout is never
 * touched. The folder outlives a crash, and can be made again from the run's journal.
 */
import { existsSync } from "node:fs";
import { cp, mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packFolder } from "../../server/deliverable/pack.js";
import { isPrivateName } from "../../server/deliverable/select.js";
import { splitZ } from "../../server/support/git.js";
import { commitTree } from "../../server/support/git-commit.js";
import { remove } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { truncate } from "../../server/support/text.js";
import { removeWorkedIn, type WorkTree, workTree } from "../workspace/work-tree.js";
import { buildOf, ideaOf, nameOf, type Round, required, startOf } from "./round.js";
import { filesHolding } from "./secrets.js";
import type { WorkerProject } from "./worker.js";

/**
 * The owner's, copied into every work tree. Roles cannot write them, and no build changes them.
 * They are never submitted: a reviewer could take them for instructions aimed at itself.
 */
export const INSTRUCTIONS = [".claude", "CLAUDE.md"];

const COPIED = [
  "CLAUDE.md",
  ...["skills", "rules", "agents", "settings.json"].map((name) => `.claude/${name}`),
];

export const BRANCH_PREFIX = "holdout/";

export type Trees = ReturnType<typeof createTrees>;

export function createTrees({ dir, workDir, checkout, secrets, token }: WorkerProject) {
  const runsDir = join(workDir, "runs");
  const folderOf = (runId: string): string => join(runsDir, runId);
  const treeOf = ({ run }: Round): WorkTree => workTree(checkout, join(folderOf(run.id), "tree"));
  const isOpen = (round: Round): boolean => existsSync(`${treeOf(round).dir}.ready`);
  const opening = new Map<string, Promise<void>>();

  /** Only here, before any role has been in it, does the host write into a work tree. */
  async function checkOut(round: Round, tree: WorkTree): Promise<void> {
    if (isOpen(round)) return;
    const start = required(startOf(round), "round-opener");
    await tree.reset(start);
    const build = buildOf(round)?.commit;
    if (build) await restore(tree, build);

    await removeInstructions(tree);
    await mkdir(join(tree.dir, ".claude"));
    await writeFile(join(tree.dir, "CLAUDE.md"), "");
    for (const path of COPIED.filter((path) => existsSync(join(dir, path)))) {
      await cp(join(dir, path), join(tree.dir, path), { recursive: true, dereference: true });
    }
    await requireNoToken(tree, token);
    await writeFile(`${tree.dir}.ready`, "");
  }

  /** The run's work tree, checked out at its first use. */
  async function open(round: Round): Promise<WorkTree> {
    const tree = treeOf(round);
    // Roles that start side by side share one checkout.
    const made = opening.get(tree.dir) ?? checkOut(round, tree).finally(() => opening.delete(tree.dir));
    opening.set(tree.dir, made);
    await made;
    return tree;
  }

  /** Commits what the work tree holds now, on top of the run's last build. */
  const commit = async (
    round: Round,
    summary: string,
  ): Promise<{ commit: string; withSecrets: string[] }> => {
    const tree = await open(round);
    const start = required(startOf(round), "round-opener");
    const changes = (await tree.changes()).filter(isOfBuild);
    const holding = new Set(await secrets.filesWithOne(tree.git));
    const paths = changes.filter((path) => !holding.has(path));

    const subject = truncate(`${nameOf(round.run)}: ${ideaOf(round)?.title ?? "build"}`, 100);
    const message = secrets.redact(`${subject}\n\n${summary}`);
    const onStart = await tree.commit({ parent: start, message, paths });
    const parent = buildOf(round)?.commit;
    // A file that the owner committed with a secret in it would be submitted like any other.
    const files = new Set([...changes, ...splitZ(await tree.git.run(["ls-files", "-z"])).filter(isOfBuild)]);
    return {
      commit: parent ? await commitTree(checkout, { tree: `${onStart}^{tree}`, parent, message }) : onStart,
      withSecrets: [...holding].filter((path) => files.has(path)),
    };
  };

  /** Points the run's branch at a commit. */
  const keep = async ({ run }: Round, sha: string): Promise<void> => {
    await checkout.run(["branch", "--force", BRANCH_PREFIX + nameOf(run), sha]);
  };

  /** Zips a commit's files, less the instructions, and gives the zip's path. */
  const pack = async ({ run }: Round, sha: string): Promise<string> => {
    const copy = workTree(checkout, join(folderOf(run.id), "packed"));
    await copy.reset(sha);
    await removeInstructions(copy);
    await packFolder(copy.dir, `${copy.dir}.zip`, { include: ["**"] });
    await copy.remove();
    return `${copy.dir}.zip`;
  };

  /** Removes the folders of the runs that `isOver` picks. */
  const sweep = async (isOver: (runId: string) => boolean): Promise<void> => {
    const runIds = existsSync(runsDir) ? await readdir(runsDir) : [];
    // A folder that cannot be removed must not end the research.
    await Promise.allSettled(runIds.filter(isOver).map(folderOf).map(removeWorkedIn));
  };

  return { folderOf, isOpen, open, commit, keep, pack, sweep };
}

/** As when an MCP client's settings were committed. A role that read it could submit. */
async function requireNoToken(tree: WorkTree, token: string): Promise<void> {
  const [file] = await filesHolding(tree.git, [token]);
  if (!file) return;
  throw new Refusal(
    "wrong_state",
    `${file} holds the worker's token, and roles would read it.`,
    "Take it out. If it was committed, git keeps it: have the token rotated, and run `holdout worker init` with the new one.",
  );
}

const removeInstructions = ({ dir }: WorkTree): Promise<unknown> =>
  Promise.all(INSTRUCTIONS.map((path) => remove(join(dir, path))));

function isOfBuild(path: string): boolean {
  const names = path.split("/");
  return !INSTRUCTIONS.includes(names[0] ?? "") && !names.some(isPrivateName);
}

/** Brings the files up to a later commit, while changes still count from the one that was checked out. */
async function restore(tree: WorkTree, commit: string): Promise<void> {
  const env = { GIT_INDEX_FILE: `${tree.dir}.restoring` };
  await cp(`${tree.dir}.index`, env.GIT_INDEX_FILE);
  await tree.git.run(["read-tree", "--reset", "-u", commit], { env });
}

/** Whether `worker init` wrote it. */
export const isSetUpFile = (path: string): boolean =>
  [...INSTRUCTIONS, "holdout.yaml", "task.md", "requirements.json"].includes(path.split("/")[0] ?? "");
