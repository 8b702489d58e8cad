/** `init --from`: the loop `project-setup` writes the task and the sheet with the owner. */
import { quote } from "shell-quote";
import { type Fields, seedLibrary } from "../../../../server/loops/index.js";
import { requireNew } from "../../../../server/setup/init.js";
import { Refusal } from "../../../../server/support/refusal.js";
import { layoutOf } from "../../../../server/task/layout.js";
import { isWorkerProject } from "../../../worker/layout.js";
import { okOf, reportOutcome, startAndConverse } from "../../loops/follow.js";
import { type JsonOption, progress } from "../../output.js";

/** Gives whether a validator's sheet has been confirmed and is now to be frozen. Any other outcome is reported. */
export async function setUpFrom(
  dir: string,
  need: string,
  fields: Fields,
  options: JsonOption,
): Promise<boolean> {
  const isValidator = !isWorkerProject(dir);
  if (isValidator) requireNew(layoutOf(dir));
  else if (Object.keys(fields).length > 0) {
    const message = `${dir} is a worker's folder, and the flags of \`init\` write a validator's sheet.`;
    throw new Refusal("bad_input", message, "Give --from alone.");
  }
  await seedLibrary(dir, isValidator ? "validator" : "worker");

  const run = await startAndConverse({ loop: "project-setup", args: { need, fields } }, dir);
  if (isValidator && okOf(run)) return true;
  reportOutcome(options, run);
  if (run.status === "waiting") {
    const next = isValidator ? "holdout init" : "holdout worker run";
    progress(`Answer in ${quote([dir])}. Once you have confirmed the sheet, run \`${next}\` there.`);
  }
  return false;
}
