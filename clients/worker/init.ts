/** Makes a folder a worker's. It can be run again, and replaces no file but the token. */
import { existsSync } from "node:fs";
import { mkdir, realpath } from "node:fs/promises";
import { join, relative } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { type ClaudeStatus, claudeStatus, seedLibrary } from "../../server/loops/index.js";
import { repository, uncommittedPaths } from "../../server/support/git.js";
import { makePrivateFolder } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { layoutOf } from "../../server/task/layout.js";
import { createClient } from "../sdk/index.js";
import { startAssetOf } from "./assets.js";
import { tryScripts, writeFacts } from "./environment.js";
import { type WorkerLayout, workerLayout } from "./layout.js";
import { SECRETS_TEMPLATE } from "./secrets.js";
import { newSheet, readWorkerSheet } from "./sheet.js";
import { commitStart } from "./start.js";
import { isSetUpFile } from "./trees.js";
import { openWorker, requireConfinement } from "./worker.js";

export interface WorkerSetup {
  dir: string;
  validator: string;
  remaining: number;
  /** From the project's folder. */
  written: string[];
  /** Files that were there already, and were left as they are. */
  kept: string[];
  /** The owner's files that no round will see, because rounds start from a commit. */
  uncommitted: string[];
  sandbox: "bubblewrap" | "claude";
  claude: ClaudeStatus;
  /** Why the environment skill's scripts do not work here, if they do not. */
  environment_fault: string | null;
}

export async function initWorker(
  dir: string,
  env: NodeJS.ProcessEnv,
  options: { url?: string; task?: string } = {},
): Promise<WorkerSetup> {
  const layout = workerLayout(dir);
  const { validator, token } = connectionFor(layout, env, options.url);
  const stored = existsSync(layout.sheetFile) ? readWorkerSheet(layout.sheetFile, env) : undefined;
  const name = options.task ?? stored?.task ?? undefined;
  if (stored && name !== (stored.task ?? undefined)) {
    const message = `${layout.sheetFile} is not for the task ${name}.`;
    throw new Refusal("already_exists", message, "Change `task` in that file, or use another folder.");
  }
  const client = createClient({ url: validator, token, task: name });
  const [task, requirements, { service }] = await Promise.all([
    client.task(),
    client.requirements(),
    client.query(),
  ]);

  await requireOwnRepository(layout.dir);
  if (requirements.repository)
    await commitStart(layout, await startAssetOf(client, token), await client.localCheckTerms());
  const seeded = await seedLibrary(layout.dir, "worker");
  const { written, kept } = await writeAbsent(layout, {
    [layout.sheetFile]: newSheet(validator, name ? { task: name } : {}),
    [join(layout.dir, "task.md")]: task.text,
    [join(layout.dir, "requirements.json")]: `${JSON.stringify(requirements, null, 2)}\n`,
    [layout.secretsFile]: SECRETS_TEMPLATE,
  });
  await writeDurably(layout.tokenFile, `${token.trim()}\n`, 0o600);

  const worker = await openWorker(dir, { ...env, HOLDOUT_URL: validator });
  await requireConfinement(worker);
  const [environment_fault, claude] = await Promise.all([
    tryScripts(worker),
    claudeStatus(worker.sheet.claude, env),
    writeFacts(worker),
  ]);
  return {
    dir: layout.dir,
    validator,
    remaining: service.remaining,
    written: [...written, ...seeded.map((path) => `.claude/${path}`)],
    kept,
    uncommitted: (await uncommittedPaths(worker.checkout)).filter((path) => !isSetUpFile(path)),
    sandbox: worker.confinement.kind,
    claude,
    environment_fault,
  };
}

/** Makes a folder for all the tasks of a collection. Gives undefined, and does nothing, if the validator has one task. */
export async function initForAllTasks(dir: string, env: NodeJS.ProcessEnv, url?: string) {
  const layout = workerLayout(dir);
  const { validator, token } = connectionFor(layout, env, url);
  const stored = existsSync(layout.sheetFile) ? readWorkerSheet(layout.sheetFile, env) : undefined;
  if (stored && !stored.all_tasks) return undefined;
  const { tasks } = await createClient({ url: validator, token }).tasks({ limit: 2 });
  if (!stored && tasks.length < 2) return undefined;
  await mkdir(layout.dir, { recursive: true });
  const outcome = await writeAbsent(layout, {
    [layout.sheetFile]: newSheet(validator, { all_tasks: true }),
    [layout.secretsFile]: SECRETS_TEMPLATE,
  });
  await writeDurably(layout.tokenFile, `${token.trim()}\n`, 0o600);
  return { dir: layout.dir, validator, all_tasks: true, ...outcome };
}

/** What was given, or else what an earlier `init` stored. */
function connectionFor({ dir, sheetFile, tokenFile }: WorkerLayout, env: NodeJS.ProcessEnv, url?: string) {
  if (
    existsSync(layoutOf(dir).databaseFile) ||
    (existsSync(sheetFile) && /^benchmark:/m.test(readText(sheetFile)))
  ) {
    throw new Refusal(
      "wrong_state",
      `${dir} is a validator's folder.`,
      "Give the worker a folder of its own.",
    );
  }
  const stored = existsSync(sheetFile) ? readWorkerSheet(sheetFile, env).validator : undefined;
  const validator = (url || env.HOLDOUT_URL || stored)?.trim();
  const token = env.HOLDOUT_TOKEN || (existsSync(tokenFile) && readText(tokenFile));
  if (!validator || !token) {
    const hint = "Set HOLDOUT_URL and HOLDOUT_TOKEN to what the validator's `holdout init` printed.";
    throw new Refusal("bad_input", `The validator's ${validator ? "token" : "address"} is not set.`, hint);
  }
  if (stored && stored !== validator) {
    const message = `${sheetFile} names the validator ${stored}, not ${validator}.`;
    throw new Refusal("already_exists", message, "Change `validator` in that file, or use another folder.");
  }
  return { validator, token };
}

/** A folder that holds none of an outer repository's files gets a repository of its own. */
async function requireOwnRepository(dir: string): Promise<void> {
  await mkdir(dir, { recursive: true });
  const git = repository(dir);
  const top = (await git.tryRun(["rev-parse", "--show-toplevel"])).stdout.trim();
  if (top === (await realpath(dir))) return;
  if (top && (await git.run(["ls-files"]))) {
    const message = `${dir} is part of the repository at ${top}, and a worker submits a whole repository.`;
    throw new Refusal("wrong_state", message, "Run this at its top, or run `git init` here first.");
  }
  await git.run(["init", "-q"]);
}

async function writeAbsent(
  { dir, stateDir, workDir, secretsFile }: WorkerLayout,
  files: Record<string, string>,
) {
  for (const folder of [stateDir, workDir]) makePrivateFolder(folder);
  const outcome = { written: [] as string[], kept: [] as string[] };
  for (const [file, content] of Object.entries(files)) {
    const absent = !existsSync(file);
    if (absent) await writeDurably(file, content, file === secretsFile ? 0o600 : undefined);
    outcome[absent ? "written" : "kept"].push(relative(dir, file));
  }
  return outcome;
}
