/**
 * `holdout improve`: the `improve` loop on the shared engine. An agent edits a work tree of its own;
 * code decides what is kept. Every step is journalled, so running the command again resumes it.
 */
import { existsSync } from "node:fs";
import { mkdir, rmdir } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { type Journal, newRunId, openJournal, type Run } from "../../server/loops/index.js";
import { withLock } from "../../server/support/database.js";
import { canonicalJson } from "../../server/support/digest.js";
import { type Checkout, openCheckout, uncommittedPaths } from "../../server/support/git.js";
import { isWithin } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { stateDirOf } from "../../server/task/layout.js";
import { WORK_DIR } from "../worker/layout.js";
import { createConfinement } from "../workspace/confinement.js";
import { removeWorkedIn, workTree } from "../workspace/work-tree.js";
import { requireClaude } from "./claude.js";
import { type DriveOptions, drive, LOOP } from "./drive.js";
import { helpersOfMetric } from "./imports.js";
import type { AgentCommands, ImproveArgs, ImproveJob } from "./job.js";
import { redirectWorkspaces } from "./linked-packages.js";
import { programsOf } from "./programs.js";
import { rowsOf } from "./progress.js";
import { detectChecks, readProject } from "./project.js";
import { type AttemptRow, BRANCH, ignoreInGit, OUTPUTS, setAsideEarlierRun } from "./results.js";
import { scopeOf } from "./scope.js";
import { readSettings, SETTINGS_FILE, type Settings } from "./settings.js";
import { shortList } from "./text.js";

export interface ImproveOptions extends AgentCommands, DriveOptions {
  /** Folders that the sandbox shows read-only, such as a toolchain or a data set. */
  mounts: string[];
  /** Runs the owner's commands outside the sandbox, although Claude Code is the agent. */
  unconfinedChecks?: boolean;
  /** Starts a new run even if the last one is unfinished. */
  restart?: boolean;
  /** Asks the owner whether these detected checks may be run. */
  confirmChecks(checks: string[]): Promise<boolean>;
}

export interface Improvement {
  run_id: string;
  stopped_by: "done_when" | "max_attempts" | "time_budget" | "baseline_failed";
  branch: string;
  cost_usd: number;
  results: AttemptRow[];
}

export async function improve(dir: string, options: ImproveOptions): Promise<Improvement> {
  checkOptions(options);
  const checkout = await openCheckout(dir);
  const settings = readSettings(checkout.dir);
  const lockFile = join(checkout.gitDir, "holdout-improve.lock");
  return withLock(lockFile, "`holdout improve` is already running here.", async () => {
    await ignoreInGit(checkout, [".holdout/", `${WORK_DIR}/`]);
    const journal = openJournal(stateDirOf(checkout.dir));
    return startOrResume(checkout, settings, journal, options).finally(() => journal.close());
  });
}

function checkOptions({ agent, judge, mounts }: ImproveOptions): void {
  // An unset shell variable gives an empty command. Falling back to Claude Code would spend money unasked.
  if ([agent, judge].some((line) => line?.trim() === "")) {
    const hint = "Give the command, or leave the flag out to use Claude Code.";
    throw new Refusal("bad_input", "The command of --agent or --judge is empty.", hint);
  }
  const absent = mounts.find((path) => !existsSync(path));
  if (absent)
    throw new Refusal("not_found", `--mount names ${absent}, which does not exist.`, "Check the path.");
}

async function startOrResume(
  checkout: Checkout,
  settings: Settings,
  journal: Journal,
  options: ImproveOptions,
) {
  const unfinished = options.restart ? undefined : await unfinishedRun(checkout, journal, settings, options);
  const args = (unfinished?.args as ImproveArgs | undefined) ?? (await newArgs(checkout, settings, options));
  const job = await jobOf(checkout, args, options);
  await requireClaude(job, options.claude);

  if (unfinished) options.say(`Resuming run ${unfinished.id}. To start afresh, add --restart.`);
  else for (const note of await prepareNewRun(job)) options.say(note);
  await mkdir(dirname(job.tree.dir), { recursive: true });
  await redirectWorkspaces(job);

  const id = unfinished?.id ?? newRunId(LOOP);
  const run = await drive(job, id, journal, options);
  if (run.failure) {
    const code = run.failure.kind === "refused" ? "wrong_state" : "internal_error";
    throw new Refusal(code, run.failure.message, "Once that is put right, run the same command to resume.");
  }
  await clearWorkDir(job);
  const results = rowsOf({ steps: (role) => journal.steps(id, role) });
  const { stopped_by } = run.output as Pick<Improvement, "stopped_by">;
  return { run_id: id, stopped_by, branch: BRANCH, cost_usd: run.usage.cost_usd, results };
}

/** Sets the last run's outputs aside, and returns notes for the owner. */
async function prepareNewRun({ checkout }: ImproveJob): Promise<string[]> {
  const notes = await setAsideEarlierRun(checkout);
  await ignoreInGit(checkout, OUTPUTS); // only now that they are known not to be the owner's
  const unused = (await uncommittedPaths(checkout)).filter((path) => path !== SETTINGS_FILE);
  if (unused.length > 0) notes.push(`It starts from HEAD, without your uncommitted ${shortList(unused)}.`);
  return notes;
}

async function clearWorkDir({ tree, checkout }: ImproveJob): Promise<void> {
  await removeWorkedIn(dirname(tree.dir));
  await rmdir(join(checkout.dir, WORK_DIR)).catch(() => {}); // a worker may have its own folders there
}

async function unfinishedRun(
  checkout: Checkout,
  journal: Journal,
  settings: Settings,
  { say }: ImproveOptions,
): Promise<Run | undefined> {
  const [last] = journal.list({ loop: LOOP, origin: "live", limit: 1 }).items;
  if (!last || last.status === "done") return undefined;
  const run = journal.get(last.id);
  const args = run.args as ImproveArgs;
  // If no attempt was made and HEAD has moved, the owner has probably fixed what stopped the run.
  const hasNoAttempts = journal.steps(run.id, "improve-decider").length === 0;
  if (hasNoAttempts && args.start !== (await checkout.commitOf("HEAD"))) return undefined;
  if (canonicalJson(args.settings) === canonicalJson(settings)) return run;
  say(`${SETTINGS_FILE} has changed since the unfinished run ${run.id}, so this is a new run.`);
  return undefined;
}

async function newArgs(
  checkout: Checkout,
  settings: Settings,
  options: ImproveOptions,
): Promise<ImproveArgs> {
  const start = await checkout.commitOf("HEAD");
  if (!start)
    throw new Refusal("wrong_state", "This repository has no commit to start from.", "Commit your files.");
  if (settings.checks !== "auto") return { start, settings, checks: settings.checks };

  const checks = detectChecks(await readProject(checkout, start));
  if (checks.length === 0)
    options.say(`No checks were detected, so none will run. List some in ${SETTINGS_FILE}.`);
  else if (!(await options.confirmChecks(checks))) {
    const hint = `Add --yes to accept them, or list your own under \`checks\` in ${SETTINGS_FILE}.`;
    throw new Refusal("wrong_state", "The detected checks were not confirmed.", hint);
  }
  return { start, settings, checks };
}

async function jobOf(checkout: Checkout, args: ImproveArgs, options: ImproveOptions): Promise<ImproveJob> {
  const { env, say, agent, judge, claude, mounts, unconfinedChecks } = options;
  const project = await readProject(checkout, args.start);
  const metricScripts = programsOf(args.settings.metric?.command ?? "", project);
  const metricHelpers = await helpersOfMetric(checkout, args.start, project.files, metricScripts);
  const scope = scopeOf(args.settings, args.checks, project, { judge, metricHelpers });
  const guarded = scope.protectedFiles.filter((path) => path !== SETTINGS_FILE);
  if (guarded.length > 0) {
    say(
      `Attempts are judged by ${shortList(guarded)}, so they may not change that unless \`editable\` names it.`,
    );
  }
  // Inside the repository, so that Node finds the owner's node_modules above it.
  const tree = workTree(checkout, join(checkout.dir, WORK_DIR, LOOP, "tree"));
  const path = (env.PATH ?? "")
    .split(delimiter)
    .filter((dir) => mounts.some((mount) => isWithin(mount, dir)));
  const confinement = createConfinement({ env, claude, hidden: [checkout.dir], runtime: { mounts, path } });
  const confinesCommands = !agent && !unconfinedChecks;
  const editsMetric = metricScripts.some((script) => project.files.has(script) && scope.allows(script));
  return { ...args, editsMetric, checkout, tree, scope, env, agent, judge, confinement, confinesCommands };
}
