/** `holdout research record -- COMMAND`: runs the owner's experiment, and captures it in `raw/`. */
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { finished } from "node:stream/promises";
import { quote } from "shell-quote";
import { isoTime } from "../../server/support/clock.js";
import { withLock } from "../../server/support/database.js";
import { type Checkout, currentBranch, splitZ } from "../../server/support/git.js";
import { prepareCommit } from "../../server/support/git-commit.js";
import { isWithin } from "../../server/support/paths.js";
import { startProcess } from "../../server/support/process.js";
import { messageOf, Refusal } from "../../server/support/refusal.js";
import { watchArtifacts } from "./artifacts.js";
import { type ManifestChange, RAW_DIR } from "./manifest.js";
import { RECORDING, saveResults } from "./results.js";
import { HISTORY_DIR, pickRun, type ResearchRun, readRun } from "./runs.js";
import { withCheckoutLock } from "./store.js";
import { advance, type ResearchContext, type Saved, withValidRun } from "./transition.js";

export interface Experiment {
  run?: string;
  author: string;
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Files and folders that the command writes, to copy into `raw/` afterwards. */
  artifacts: string[];
  /** Further fields for the manifest's `experiment`, such as `dataset`. */
  details: ManifestChange;
  /** Where the experiment's output is also shown. */
  echo?: NodeJS.WritableStream;
  signal?: AbortSignal;
}

export type Recorded = Saved & { exit_code: number | null; missing_artifacts: string[] };

export function record(context: ResearchContext, experiment: Experiment): Promise<Recorded> {
  const lockFile = join(context.checkout.gitDir, "holdout-record.lock");
  return withLock(lockFile, "An experiment is being recorded in this checkout.", async () =>
    capture(context, await start(context, experiment), experiment),
  );
}

function start(
  context: ResearchContext,
  { run: name, argv, cwd, details }: Experiment,
): Promise<ResearchRun> {
  const { checkout, clock } = context;
  return withValidRun(context, { ...RECORDING, run: name }, async (run) => {
    const uncommitted = await uncommittedCode(checkout);
    const experiment = {
      ...details,
      code_commit_sha: await checkout.commitOf("HEAD"),
      branch: await currentBranch(checkout),
      command: quote(argv),
      cwd: relative(checkout.dir, cwd) || ".",
      uncommitted_changes: uncommitted !== "",
      started_at: isoTime(clock()),
    };
    await advance(context, run, { status: "RUNNING", manifest: { experiment } });

    const raw = join(run.dir, RAW_DIR);
    await mkdir(raw, { recursive: true });
    if (run.manifest.status === "RUNNING" || existsSync(join(raw, "stdout.log"))) await setAside(raw);
    if (uncommitted) await writeFile(join(raw, "uncommitted.txt"), uncommitted);
    return readRun(checkout.dir, run.path);
  });
}

/**
 * Describes how the code differs from its commit. A run is pushed, and what the owner has not
 * committed may be secret, so those files are only named, and their changes stay in this repository.
 */
async function uncommittedCode(checkout: Checkout): Promise<string> {
  const list = async (...args: string[]): Promise<string[]> =>
    splitZ(await checkout.run([...args, "-z"])).filter((path) => !isWithin(HISTORY_DIR, path));
  const untracked = await list(
    "ls-files",
    "--others",
    "--exclude-standard",
    "--directory",
    "--no-empty-directory",
  );
  const changed = await list("diff", "--name-only", "--no-renames", "HEAD");
  const lines = [
    ...untracked.map((path) => `untracked: ${path}\n`),
    ...changed.map((path) => `changed: ${path}\n`),
  ];
  if (changed.length === 0) return lines.join("");

  const { sha } = await prepareCommit(checkout, { message: "Uncommitted changes", paths: changed });
  const ref = `refs/holdout/uncommitted/${sha}`;
  await checkout.run(["update-ref", ref, sha]);
  return `${lines.join("")}Where it ran, \`git show ${ref}\` shows the changes.\n`;
}

/** Keeps an interrupted try's output in `interrupted-N/`, since it is evidence too. */
async function setAside(raw: string): Promise<void> {
  const names = await readdir(raw);
  const left = names.filter((name) => !/^interrupted-\d+$/.test(name));
  const aside = join(raw, `interrupted-${names.length - left.length + 1}`);
  for (const name of left) {
    await mkdir(aside, { recursive: true });
    await rename(join(raw, name), join(aside, name));
  }
}

async function capture(
  context: ResearchContext,
  run: ResearchRun,
  experiment: Experiment,
): Promise<Recorded> {
  const { checkout, clock } = context;
  const raw = join(run.dir, RAW_DIR);
  const copyArtifacts = watchArtifacts(experiment.artifacts, experiment.cwd, raw);
  const { exitCode, signalName } = await execute(raw, run, experiment);
  const ending = { exit_code: exitCode, signal: signalName, finished_at: isoTime(clock()) };
  const missing = await copyArtifacts();

  const facts = Object.entries({ ...run.manifest.experiment, ...ending, missing_artifacts: missing })
    .filter(
      ([, value]) => value !== null && value !== undefined && !(Array.isArray(value) && value.length === 0),
    )
    .map(([key, value]) => `- ${key}: ${JSON.stringify(value)}\n`);
  const results = {
    author: experiment.author,
    summary: `# Raw results\n\n${facts.join("")}`,
    experiment: ending,
  };

  // No check that the remote has stood still: hours may have passed, and results must be saved regardless.
  const saved = await withCheckoutLock(checkout, () =>
    saveResults(context, pickRun(checkout.dir, "Saving results", ["RUNNING"], run.path), results),
  );
  return { ...saved, exit_code: exitCode, missing_artifacts: missing };
}

async function execute(raw: string, run: ResearchRun, { argv, cwd, env, echo, signal }: Experiment) {
  const { child, result } = startProcess(argv, {
    cwd,
    env: { ...env, HOLDOUT_RUN_ID: run.manifest.run_id, HOLDOUT_RAW_DIR: raw },
    signal,
    keepBytes: 1,
    killWithParent: true, // left running, it would write into the next try's folder
  });
  const logs = (["stdout", "stderr"] as const).map((name) => {
    const log = createWriteStream(join(raw, `${name}.log`));
    child[name].pipe(log, { end: false });
    if (echo) child[name].pipe(echo, { end: false });
    child.once("close", () => log.end());
    return finished(log);
  });
  const [ended, ...written] = await Promise.allSettled([result, ...logs]);
  const failed = [ended, ...written].find((outcome) => outcome.status === "rejected");
  if (!failed) return { exitCode: child.exitCode, signalName: child.signalCode ?? undefined };
  throw new Refusal(
    "wrong_state",
    signal?.aborted
      ? "The experiment was interrupted."
      : `The experiment could not be run: ${messageOf(failed.reason)}.`,
    "The run is still RUNNING: record it again, or abandon it. For a shell line, use `-- sh -c '…'`.",
  );
}
