/** What each Claude role of a worker can see. Its tools and its folder hold that, whatever its file says. */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { StepContext, Workplace } from "../../server/loops/index.js";
import { toolbox } from "../../server/protocol/operation.js";
import { wikiReadTools } from "../../server/wiki/tools.js";
import type { Wiki } from "../../server/wiki/wiki.js";
import { objectsDir } from "../workspace/work-tree.js";
import { termsFor, upToDate } from "./briefs.js";
import { startOf } from "./round.js";
import { INSTRUCTIONS, type Trees } from "./trees.js";
import type { WorkerProject } from "./worker.js";

/** These get an empty folder, no wiki, and of the script's input only the fields listed. */
const BLIND: Record<string, string[]> = {
  "blank-ideator": ["problems"],
  "failures-only-ideator": ["problems", "ineffective"],
};

/** These read the work tree and the wiki. Any other role of a round builds: it may write, and has the secrets. */
const READERS = ["problem-selector", "informed-ideator", "idea-assessor", "result-analyst"];

/** The roles that a round can go on without. */
export const ROUND_ROLES = [...Object.keys(BLIND), ...READERS, "implementer"];

export function workplaces(worker: WorkerProject, trees: Trees, wikiOf: (context: StepContext) => Wiki) {
  const { confinement, checkout, secrets, assetsDir } = worker;

  return async function prepare(call: StepContext): Promise<Workplace> {
    const { role, run, step, task } = call;
    const scratchDir = join(trees.folderOf(run.id), "calls", step);

    if (Object.hasOwn(BLIND, role)) {
      const allowed = Object.entries(call.input ?? {}).filter(([field]) => BLIND[role]?.includes(field));
      return {
        ...(await confinement.workplace({ scratchDir })),
        input: { task, ...termsFor(call), ...Object.fromEntries(allowed) },
      };
    }

    const tools = toolbox(wikiReadTools, { wiki: wikiOf(call) });
    if (!startOf(call)) return { ...(await confinement.workplace({ scratchDir })), toolbox: tools };

    const { dir } = await trees.open(call);
    await mkdir(assetsDir, { recursive: true });
    const writable = !READERS.includes(role);
    const workplace = await confinement.workplace({
      scratchDir,
      workTree: { dir, writable, readOnly: INSTRUCTIONS.map((path) => join(dir, path)) },
      mounts: [await objectsDir(checkout), assetsDir],
    });
    return {
      ...workplace,
      toolbox: tools,
      input: { task, ...termsFor(call), ...upToDate(call.input, wikiOf(call)) },
      env: { ...workplace.env, ...(writable && secrets.env), HOLDOUT_ASSETS: assetsDir },
    };
  };
}
