/** What roles are told about the machine, and the scripts that they run experiments with. Both are tried first. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, realpath, rename } from "node:fs/promises";
import { availableParallelism, machine, totalmem, type } from "node:os";
import { join } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { probeRuntimes } from "../../server/sandbox/index.js";
import { MINUTE_MS } from "../../server/support/clock.js";
import { packagePath } from "../../server/support/package.js";
import { remove } from "../../server/support/paths.js";
import { type ProcessResult, runProcess } from "../../server/support/process.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { removeWorkedIn } from "../workspace/work-tree.js";
import type { WorkerProject } from "./worker.js";

const BEGIN = "<!-- holdout:environment -->";
const END = "<!-- /holdout:environment -->";

const SCRIPTS = "skills/environment/scripts";

/** Long enough for scripts that must first start a remote machine. */
const TRIAL_MS = 30 * MINUTE_MS;

/** Runs a command as an implementer's shell would, in a folder of its own that `fill` may prepare. */
async function asRole(
  worker: WorkerProject,
  argv: string[],
  fill?: (dir: string) => Promise<void>,
): Promise<ProcessResult> {
  const scratchDir = join(worker.workDir, `trial-${randomUUID()}`);
  const dir = join(scratchDir, "tree");
  try {
    await mkdir(dir, { recursive: true });
    await fill?.(dir);
    const place = await worker.confinement.workplace({
      scratchDir,
      workTree: { dir, writable: true, readOnly: [] },
    });
    const options = {
      cwd: dir,
      env: { PATH: worker.env.PATH, ...place.env, ...worker.secrets.env },
      timeoutMs: TRIAL_MS,
    };
    return await runProcess(place.wrap?.(argv) ?? argv, options);
  } finally {
    await removeWorkedIn(scratchDir);
  }
}

/** Takes the scripts through two runs at once. Gives what went wrong, or null. */
export async function tryScripts(
  worker: WorkerProject,
  folder = join(worker.libraryDir, SCRIPTS),
): Promise<string | null> {
  if (!existsSync(folder))
    throw new Refusal("not_found", `${folder} does not exist.`, "Name a folder of scripts.");
  const trial = readText(packagePath("scripts/try-environment.sh"));
  const copyIn = (dir: string): Promise<void> =>
    cp(folder, join(dir, ".claude", SCRIPTS), { recursive: true, dereference: true });
  const { exitCode, timedOut, stderr } = await asRole(
    worker,
    ["bash", "-c", trial, "trial", `.claude/${SCRIPTS}`],
    copyIn,
  );
  if (exitCode === 0) return null;
  return timedOut ? "The trial did not end in time." : worker.secrets.redact(stderr.trim().slice(-2000));
}

/** The scripts that were there are left beside the new ones, until the next time. */
export async function keepScripts({ libraryDir }: WorkerProject, draft: string): Promise<void> {
  const kept = join(libraryDir, SCRIPTS);
  await Promise.all([`${kept}.new`, `${kept}.old`].map(remove));
  await cp(draft, `${kept}.new`, { recursive: true, dereference: true });
  if (existsSync(kept)) await rename(kept, `${kept}.old`);
  await rename(`${kept}.new`, kept);
}

/** Writes the marked section of `CLAUDE.md`, and leaves the rest of the file as it is. */
export async function writeFacts(worker: WorkerProject): Promise<string> {
  const named = join(worker.dir, "CLAUDE.md");
  const file = existsSync(named) ? await realpath(named) : named;
  const before = existsSync(file) ? readText(file) : "";
  const facts = await factsOf(worker);
  const section = `${BEGIN}\n${facts}\n${END}`;

  const end = before.lastIndexOf(END);
  const begin = before.lastIndexOf(BEGIN, end);
  const marked = end >= 0 && begin >= 0;
  const after = marked
    ? before.slice(0, begin) + section + before.slice(end + END.length)
    : `${before}${before && "\n"}${section}\n`;
  if (after !== before) await writeDurably(file, after);
  return facts;
}

async function factsOf(worker: WorkerProject): Promise<string> {
  const { runtime } = worker.sheet;
  const programs = await probeRuntimes(({ command }) => asRole(worker, command));
  const gpus = await asRole(worker, [
    "sh",
    "-c",
    "nvidia-smi --query-gpu=name,memory.total --format=csv,noheader",
  ]);
  const facts = {
    System: [
      `${type()} ${machine()}`,
      `${availableParallelism()} cores`,
      `${Math.round(totalmem() / 2 ** 30)} GB of memory`,
    ],
    GPUs: gpus.exitCode === 0 ? gpus.stdout.trim().split("\n") : ["none"],
    Programs: programs.map(({ name, version }) => `${name} ${version}`),
    "Readable folders": runtime.mounts,
    Devices: runtime.devices,
    "Variables set": Object.keys(runtime.env),
    "Secrets, as variables": Object.keys(worker.secrets.env),
  };
  const lines = Object.entries(facts).flatMap(([what, items]) =>
    items.length > 0 ? `- ${what}: ${items.join(", ")}` : [],
  );
  return `## This machine

\`holdout worker environment\` writes this section. Put your own notes outside it.

${lines.join("\n")}

In a round, only the work tree, \`$HOME\` and \`/tmp\` are writable, and the network is open. The task's public
files, if it has any, are in \`$HOLDOUT_ASSETS\`. The validator is another machine, with its own programs.`;
}
