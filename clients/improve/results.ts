/** What the owner gets: the branch, `results.tsv` and `artifacts/`. Nothing of theirs is overwritten. */
import { existsSync } from "node:fs";
import { appendFile, mkdir, readdir, readFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { type Checkout, gitPath, isAncestor } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";
import { oneLine } from "./text.js";

export const BRANCH = "holdout/improve";
export const RESULTS_FILE = "results.tsv";
export const ARTIFACTS_DIR = "artifacts";

export interface AttemptRow {
  attempt: string;
  status: "baseline" | "keep" | "discard";
  checks: "pass" | "fail" | null;
  metric_value: number | null;
  commit: string | null;
  artifacts: string;
  rationale: string;
}

const COLUMNS = ["attempt", "status", "checks", "metric_value", "commit", "artifacts", "rationale"] as const;
const HEADER = COLUMNS.join("\t");

/** Attempt 0 is the baseline. */
export const labelOf = (attempt: number): string => (attempt ? String(attempt).padStart(3, "0") : "baseline");

export const artifactsOf = (attempt: number): string =>
  `${ARTIFACTS_DIR}/${attempt ? "attempt-" : ""}${labelOf(attempt)}`;

/** Keeps text from starting a new row, a quoted cell or a spreadsheet formula. */
const cellOf = (value: AttemptRow[keyof AttemptRow]): string =>
  typeof value === "string" ? oneLine(value).replace(/^(?=[=+\-@"])/, "'") : String(value ?? "—");

export function writeResults(root: string, rows: readonly AttemptRow[]): Promise<void> {
  const lines = rows.map((row) => COLUMNS.map((column) => cellOf(row[column])).join("\t"));
  return writeDurably(join(root, RESULTS_FILE), `${[HEADER, ...lines].join("\n")}\n`);
}

/** Moves the branch from `parent` to `commit`. A repeat does nothing. */
export async function keepOnBranch(checkout: Checkout, commit: string, parent?: string): Promise<void> {
  const tip = await checkout.commitOf(`refs/heads/${BRANCH}`);
  if (tip === commit) return;
  if (tip && tip !== parent) {
    const hint = `Keep that with \`git branch -m ${BRANCH} NAME\`, then run \`holdout improve\` again.`;
    throw new Refusal("wrong_state", `Someone else has moved the branch ${BRANCH}.`, hint);
  }
  await checkout.run(["branch", "--force", BRANCH, commit]); // which git refuses while it is checked out
}

export const OUTPUTS = [
  RESULTS_FILE,
  ...["baseline", "attempt-*", "earlier-*"].map((name) => `${ARTIFACTS_DIR}/${name}/`),
];

/** Uses `.git/info/exclude`, so that the owner's .gitignore stays as it is. */
export async function ignoreInGit(checkout: Checkout, paths: readonly string[]): Promise<void> {
  const file = await gitPath(checkout, "info/exclude");
  const listed = existsSync(file) ? (await readFile(file, "utf8")).split("\n") : [];
  const missing = paths.map((path) => `/${path}`).filter((line) => !listed.includes(line));
  await mkdir(dirname(file), { recursive: true });
  if (missing.length > 0) await appendFile(file, `\n${missing.join("\n")}\n`);
}

async function earlierOutputs(checkout: Checkout): Promise<string[]> {
  const at = (path: string): string => join(checkout.dir, path);
  const names = existsSync(at(ARTIFACTS_DIR)) ? await readdir(at(ARTIFACTS_DIR)) : [];
  const folders = names.filter((name) => /^(baseline|attempt-\d+)$/.test(name));
  const hasTable = existsSync(at(RESULTS_FILE));
  const paths = [...(hasTable ? [RESULTS_FILE] : []), ...folders.map((name) => `${ARTIFACTS_DIR}/${name}`)];

  const [tracked] = paths.length > 0 ? (await checkout.run(["ls-files", "--", ...paths])).split("\n") : [];
  const foreign = hasTable && !(await readFile(at(RESULTS_FILE), "utf8")).includes(HEADER) && RESULTS_FILE;
  if (!tracked && !foreign) return paths;
  const message = `${tracked || foreign} is a file of your own, where this run would write.`;
  throw new Refusal("already_exists", message, "Rename it, then run this again.");
}

/** Makes room for a new run, and says where the last one's outputs went. */
export async function setAsideEarlierRun(checkout: Checkout): Promise<string[]> {
  const paths = await earlierOutputs(checkout);
  const folderOf = (number: number): string => `${ARTIFACTS_DIR}/earlier-${number}`;
  const isTaken = async (number: number): Promise<unknown> =>
    existsSync(join(checkout.dir, folderOf(number))) || checkout.commitOf(`refs/heads/${BRANCH}-${number}`);
  let number = 1;
  while (await isTaken(number)) number++;

  const notes: string[] = [];
  if (await checkout.commitOf(`refs/heads/${BRANCH}`)) {
    const merged = await isAncestor(checkout, BRANCH, "HEAD");
    if ((await checkout.run(["branch", "--list", "--format=%(worktreepath)", BRANCH])) !== "") {
      const hint = "Move to a branch of your own with `git switch -c NAME`, then run this again.";
      throw new Refusal("wrong_state", `${BRANCH} is checked out, so keeps cannot be put on it.`, hint);
    }
    await checkout.run(["branch", ...(merged ? ["-D", BRANCH] : ["-m", BRANCH, `${BRANCH}-${number}`])]);
    if (!merged) notes.push(`The last run's keeps are not in HEAD. They are now on ${BRANCH}-${number}.`);
  }
  for (const path of paths) {
    const aside = join(checkout.dir, folderOf(number));
    await mkdir(aside, { recursive: true });
    await rename(join(checkout.dir, path), join(aside, path.replace(`${ARTIFACTS_DIR}/`, "")));
  }
  return paths.length > 0 ? [...notes, `The last run's results are now in ${folderOf(number)}/.`] : notes;
}
