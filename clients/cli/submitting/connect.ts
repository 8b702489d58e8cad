import type { Command } from "commander";
import { Refusal } from "../../../server/support/refusal.js";
import { readText } from "../../../server/support/text.js";
import { layoutOf, servedUrl } from "../../../server/task/layout.js";
import { type Client, createClient } from "../../sdk/index.js";
import { isWorkerProject, workerLayout } from "../../worker/layout.js";
import { numberBetween } from "../options.js";
import { JSON_FLAG, type JsonOption } from "../output.js";

export interface ClientFlags extends JsonOption {
  url?: string;
  task?: string;
  retrySeconds?: number;
}

/** There is no flag for the token, because other users of a machine can read command lines. */
export const withClientFlags = (command: Command): Command =>
  command
    .option("--url <url>", "the validator's address (default: HOLDOUT_URL)")
    .option("--task <name>", "in a collection: which task (default: HOLDOUT_TASK)")
    .option(...JSON_FLAG)
    .addHelpText("after", "\nThe worker's token is read from HOLDOUT_TOKEN.");

export const RETRY_FLAG = [
  "--retry-seconds <n>",
  "how long to ride out an outage (default: 120, or 10 if the server has never answered)",
  numberBetween(0),
] as const;

/** A worker's folder holds both. Its token goes to no other address than its sheet's. */
async function workersOwn(): Promise<{ url: string; token: string; task?: string }> {
  const { sheetFile, tokenFile } = workerLayout(".");
  const { readWorkerSheet } = await import("../../worker/sheet.js");
  const { validator, task } = readWorkerSheet(sheetFile, process.env);
  return { url: validator, token: readText(tokenFile), task: task ?? undefined };
}

/** The token that `connect` has used. */
export const workerToken = (): string => process.env.HOLDOUT_TOKEN || readText(workerLayout(".").tokenFile);

export async function connect({
  url,
  task = process.env.HOLDOUT_TASK || undefined,
  retrySeconds,
}: ClientFlags): Promise<Client> {
  const address = url || process.env.HOLDOUT_URL || servedUrl(layoutOf("."));
  const token = process.env.HOLDOUT_TOKEN;
  if (!address && !token && isWorkerProject("."))
    return createClient({ ...(await workersOwn()), ...(task && { task }), retrySeconds });
  if (!address) {
    throw new Refusal(
      "bad_input",
      "HOLDOUT_URL is not set, and no validator is serving this folder.",
      "Set HOLDOUT_URL to the validator's address, or start one here with `holdout serve`.",
    );
  }
  if (!token) {
    throw new Refusal(
      "unauthorized",
      "HOLDOUT_TOKEN is not set.",
      "Set it to your worker token. `holdout init` printed one, and `holdout admin workers add NAME` makes another.",
    );
  }
  return createClient({ url: address, token, task, retrySeconds });
}
