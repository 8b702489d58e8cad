/** Whether this machine can serve a project, and the fix for each fault. It changes nothing. */
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { headRow } from "../benchmark/head.js";
import { KEY_VARIABLE, trustedCipher } from "../measure/remote/cipher.js";
import type { QueueAddress } from "../measure/remote/connection.js";
import { projectSandbox, sandboxSettings } from "../relay/project-sandbox.js";
import { requireImageTools } from "../sandbox/image/pull.js";
import { GB, MB } from "../support/bytes.js";
import { freeBytes, hasRoom } from "../support/disk.js";
import { messageOf, Refusal } from "../support/refusal.js";
import { readText, truncate } from "../support/text.js";
import { isCollection, readCollection, taskFolders, taskNameOf } from "../task/collection.js";
import { kindOf } from "../task/kind.js";
import { type Layout, layoutOf } from "../task/layout.js";
import { EDITED_ORIGINALS_FIX, editedOriginals } from "../task/originals.js";
import { openProject } from "../task/project.js";
import { trustedQueueName } from "../task/settings/queue.js";
import { Sheet, type SheetFile } from "../task/sheet.js";
import { readSheet } from "../task/sheet-file.js";
import { requireNamedTask } from "../task/task-file.js";
import { checkClaude } from "./claude-check.js";
import { requireSoundSheet } from "./trial.js";

export interface Finding {
  name: string;
  /** A `warning` does not keep the project from being served. */
  status: "ok" | "warning" | "fault";
  message: string;
  fix?: string;
}

type Found = Omit<Finding, "name">;

const ok = (message: string): Found => ({ status: "ok", message });

export async function examine(dir: string, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  if (isCollection(dir)) return examineCollection(layoutOf(dir), env);
  const layout = layoutOf(dir);
  let sheet: SheetFile = Sheet.parse({ benchmark: { tests: "none" } });
  const project = await finding("project", () => {
    if (!existsSync(layout.sheetFile)) return ok(`${layout.dir} holds none, so only the machine is checked.`);
    sheet = readSheet(layout.sheetFile);
    return checkProject(layout, sheet);
  });
  return [project, ...(await checkMachine(layout, sheet, env))];
}

/** A task is named only if something is wrong with it, and the machine is checked once for each kind of task. */
async function examineCollection(layout: Layout, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const troubled: Finding[] = [];
  const kinds = new Map<string, { task: Layout; sheet: SheetFile; names: string[] }>();
  const whole = await finding("tasks", async () => {
    const collection = readCollection(layout.dir);
    const folders = taskFolders(collection);
    for (const task of folders.map((folder) => layoutOf(resolve(layout.dir, folder)))) {
      const found = await finding("task", () => {
        const sheet = readSheet(task.sheetFile, collection);
        const { runtime, services } = sandboxSettings({ dir: task.dir, sheet, hiddenPaths: [] });
        const key = JSON.stringify([runtime, services, sheet.review.loop, sheet.review.claude]);
        const kind = kinds.get(key) ?? { task, sheet, names: [] };
        kind.names.push(taskNameOf(task.dir));
        kinds.set(key, kind);
        return checkProject(task, sheet);
      });
      if (found.status !== "ok")
        troubled.push({ ...found, message: `${taskNameOf(task.dir)}: ${found.message}` });
    }
    const isNew = folders.filter((folder) => !existsSync(layoutOf(resolve(layout.dir, folder)).databaseFile));
    const next = isNew.length > 0 ? ` ${isNew.length} not set up yet. Next: holdout init` : "";
    return ok(`${folders.length - troubled.length} of ${folders.length} are in order.${next}`);
  });

  const machine = new Map<string, Finding>();
  for (const { task, sheet, names } of kinds.values()) {
    for (const found of await checkMachine(task, sheet, env)) {
      const whose = found.status === "fault" && kinds.size > 1 ? `${truncate(names.join(", "), 200)}: ` : "";
      const key = found.status === "fault" ? found.name + whose : found.name + found.status;
      if (!machine.has(key)) machine.set(key, { ...found, message: whose + found.message });
    }
  }
  return [whole, ...troubled, ...machine.values()];
}

async function checkMachine(layout: Layout, sheet: SheetFile, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { url, name } = sheet.queue;
  const [sandbox, ...others] = await Promise.all([
    checkSandbox(layout, sheet, env),
    finding("disk", () => checkDisk(existsSync(layout.dir) ? layout.dir : ".", sheet)),
    finding("claude", () => checkClaude(layout.dir, sheet, env)),
    ...(sheet.runtime.image ? [finding("image", () => checkImage(sheet, env))] : []),
    ...(url ? [finding("runners", () => checkRunners({ url, name }, sheet, env))] : []),
  ]);
  return [...sandbox, ...others];
}

async function finding(name: string, check: () => Found | Promise<Found>): Promise<Finding> {
  try {
    return { name, ...(await check()) };
  } catch (error) {
    const fix = error instanceof Refusal ? error.hint : "Check the paths and their permissions.";
    return { name, status: "fault", message: messageOf(error), fix };
  }
}

async function checkProject(layout: Layout, sheet: SheetFile): Promise<Found> {
  requireSoundSheet(layout, sheet);
  requireNamedTask(layout, sheet, readText(layout.sheetFile));
  if (!existsSync(layout.databaseFile)) return ok("The sheet is in order. Next: holdout init");
  readText(resolve(layout.dir, sheet.task));
  const project = openProject(layout.dir);
  try {
    project.requireSameTerms();

    const blocked = headRow(project.db).blocked_reason;
    if (blocked)
      return { status: "fault", message: `It is blocked: ${blocked}.`, fix: "Run `holdout admin unblock`." };
    const withheld = project.db
      .prepare<[], string>(
        "SELECT path || ' is withheld: ' || withheld_reason FROM assets WHERE withheld_reason NOT NULL",
      )
      .pluck()
      .get();
    if (withheld)
      return {
        status: "warning",
        message: `The asset ${withheld}.`,
        fix: "Correct it, or take it out of `assets`.",
      };
    const edited = await editedOriginals(project);
    if (edited) return { status: "warning", message: edited, fix: EDITED_ORIGINALS_FIX };
  } finally {
    project.close();
  }
  if (statSync(layout.stateDir).mode & 0o077) {
    return {
      status: "fault",
      message: "Other users can read the hidden tests.",
      fix: `Run \`chmod 700 ${layout.stateDir}\`.`,
    };
  }
  return ok("The sheet matches the frozen terms.");
}

async function checkSandbox(
  { dir, stateDir }: Layout,
  sheet: SheetFile,
  env: NodeJS.ProcessEnv,
): Promise<Finding[]> {
  const sandbox = projectSandbox({ dir, sheet, hiddenPaths: [stateDir] }, env);
  try {
    const starts = await finding("sandbox", async () => {
      await sandbox.check();
      return ok("It starts.");
    });
    if (starts.status !== "ok") return [starts];
    const runtimes = await finding("runtimes", async () => {
      const found = await sandbox.probe();
      const message = found.map(({ name, version }) => `${name} ${version}`).join(", ");
      if (found.some(({ name }) => name === "python3")) return ok(message);
      return {
        status: "warning",
        message: `${message}; no python3.`,
        fix: "If workers need it, install it, or add it to runtime.mounts and runtime.path.",
      };
    });
    return [starts, runtimes, await finding("scratch", () => checkScratch(sandbox.scratchParent))];
  } finally {
    await sandbox.close();
  }
}

function checkDisk(dir: string, { limits }: SheetFile): Found {
  const message = `${(freeBytes(dir) / GB).toFixed(1)} GB free.`;
  const fix = "Free some space, such as with `holdout admin submissions prune`.";
  if (!hasRoom(dir)) return { status: "fault", message: `${message} Uploads would be refused.`, fix };
  const largestBytes = (limits.upload_mb + limits.unpacked_mb) * MB;
  if (freeBytes(dir) >= largestBytes) return ok(message);
  return { status: "warning", message: `${message} The largest deliverable allowed would not fit.`, fix };
}

function checkScratch(dir: string): Found {
  const message = `${(freeBytes(dir) / GB).toFixed(1)} GB free in ${dir}, where deliverables are installed.`;
  if (hasRoom(dir)) return ok(message);
  return { status: "fault", message, fix: "Free some space, or set TMPDIR to a folder on a larger disk." };
}

async function checkRunners(
  address: QueueAddress,
  { benchmark }: SheetFile,
  env: NodeJS.ProcessEnv,
): Promise<Found> {
  const { askForRunners, describeRunners } = await import("../measure/remote/live-runners.js");
  const { runners: needed } = kindOf(benchmark);
  if (needed === "none")
    return ok("No runner takes a task with a verifier, so the validator measures by itself.");
  if (needed === "trusted") {
    // Only the key opens the list of trusted ones.
    const cipher = env[KEY_VARIABLE] ? trustedCipher(address.name, env) : undefined;
    const queue = cipher ? { ...address, name: trustedQueueName(address.name), cipher } : address;
    const trusted = await askForRunners(queue, env);
    if (!cipher) return ok(`${KEY_VARIABLE} is not set here. Without it, the validator measures by itself.`);
    if (trusted.length > 0) return ok(`${describeRunners(trusted)} They are trusted.`);
    return ok("No trusted runner is connected, so the validator measures by itself.");
  }
  const runners = await askForRunners(address, env);
  if (runners.length > 0) return ok(describeRunners(runners));
  return {
    status: "warning",
    message: "No runner is connected, so reviews would wait.",
    fix: "Start `holdout serve`, then `holdout runner` on each machine that should measure.",
  };
}

function checkImage({ runtime }: SheetFile, env: NodeJS.ProcessEnv): Found {
  requireImageTools(env);
  return ok(
    runtime.image_digest ? `It is frozen as ${runtime.image_digest}.` : "`holdout init` can fetch it.",
  );
}
