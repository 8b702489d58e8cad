/** A worker's project, opened: a git checkout with a sheet, a token and a wiki. */
import { type Checkout, openCheckout } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";
import { openWiki, type Wiki, wikiDir } from "../../server/wiki/wiki.js";
import { isWorkerProject, type WorkerLayout, workerLayout } from "./layout.js";
import { readSecrets, type Secrets } from "./secrets.js";
import { readWorkerSheet, type WorkerSheet } from "./sheet.js";

export interface Worker extends WorkerLayout {
  sheet: WorkerSheet;
  env: NodeJS.ProcessEnv;
  checkout: Checkout;
  wiki: Wiki;
  secrets: Secrets;
  /** Tells the owner what is happening. */
  say(text: string): void;
}

export async function openWorker(
  dir: string,
  env: NodeJS.ProcessEnv,
  say: Worker["say"] = () => {},
): Promise<Worker> {
  if (!isWorkerProject(dir)) {
    const hint =
      "Run `holdout worker init` there, with the address and token that the validator's owner gave you.";
    throw new Refusal("not_found", `${workerLayout(dir).dir} is not a worker's folder.`, hint);
  }
  const checkout = await openCheckout(dir);
  const layout = workerLayout(checkout.dir);
  const sheet = readWorkerSheet(layout.sheetFile, env);
  return {
    ...layout,
    sheet: { ...sheet, validator: env.HOLDOUT_URL || sheet.validator },
    env,
    checkout,
    wiki: openWiki(wikiDir(layout.stateDir)),
    secrets: readSecrets(layout.secretsFile, env),
    say,
  };
}
