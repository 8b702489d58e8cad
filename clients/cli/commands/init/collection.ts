import { initCollection } from "../../../../server/setup/collection/init.js";
import { EXIT, Refusal } from "../../../../server/support/refusal.js";
import { plural } from "../../../../server/support/text.js";
import { readCollection } from "../../../../server/task/collection.js";
import { type JsonOption, progress, report } from "../../output.js";
import { describeTokens } from "./tokens.js";

export async function setUpCollection(
  dir: string,
  fields: Record<string, unknown>,
  options: JsonOption & { from?: string; allowRegistries?: unknown },
  /** Those of a task that was just set up, which the owner has seen. */
  shownWarnings: string[] = [],
): Promise<void> {
  if (Object.keys(fields).length > 0 || options.from || options.allowRegistries) {
    throw new Refusal(
      "bad_input",
      `${dir} is a collection, whose settings come from its sheet alone.`,
      "Write them there, or name the folder of a new task in it, such as tasks/NAME.",
    );
  }
  const result = await initCollection(dir, { env: process.env, onProgress: progress });
  const { owner_token, worker_token, tasks, added, skipped, warnings } = result;
  for (const warning of warnings) progress(`Warning: ${warning}`);
  const left =
    skipped.length > 0
      ? ` Skipped ${skipped.map(({ name }) => name).join(", ")}, for the reasons above.`
      : "";
  const next =
    owner_token && worker_token
      ? describeTokens({ owner_token, worker_token }, readCollection(dir).sheet, dir)
      : "The tokens are as before, and a running server has the new tasks already.";
  report(
    options,
    { ...result, warnings: [...shownWarnings, ...warnings] },
    () => `The collection has ${plural(tasks.length, "task")}, ${added.length} new.${left}\n${next}`,
  );
  if (tasks.length === 0 && skipped.length > 0) process.exitCode = EXIT.no;
}
