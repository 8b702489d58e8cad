/** A worker's project, opened: a git checkout with a sheet, a token and a wiki. */
import { randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { type Checkout, openCheckout } from "../../server/support/git.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { openWiki, type Wiki, wikiDir } from "../../server/wiki/wiki.js";
import { type Confinement, createConfinement } from "../workspace/confinement.js";
import { isWorkerProject, type WorkerLayout, workerLayout } from "./layout.js";
import { readSecrets, type WorkerSecrets } from "./secrets.js";
import { readWorkerSheet, type WorkerSheet } from "./sheet.js";

export interface WorkerProject extends WorkerLayout {
  sheet: WorkerSheet;
  env: NodeJS.ProcessEnv;
  token: string;
  checkout: Checkout;
  wiki: Wiki;
  secrets: WorkerSecrets;
  confinement: Confinement;
  /** Tells the owner what is happening. */
  say: (text: string) => void;
}

export async function openWorker(
  dir: string,
  env: NodeJS.ProcessEnv,
  say: WorkerProject["say"] = () => {},
): Promise<WorkerProject> {
  if (!isWorkerProject(dir)) {
    const hint = "Run `holdout worker init` there, with the validator's address and your token.";
    throw new Refusal("not_found", `${workerLayout(dir).dir} is not a worker's folder.`, hint);
  }
  const checkout = await openCheckout(dir);
  const layout = workerLayout(checkout.dir);
  const sheet = readWorkerSheet(layout.sheetFile, env);
  const { claude, runtime } = sheet;
  const validator = env.HOLDOUT_URL || sheet.validator;
  if (validator !== sheet.validator)
    say(`Using ${validator} from HOLDOUT_URL, not the sheet's ${sheet.validator}.`);
  return {
    ...layout,
    sheet: { ...sheet, validator },
    env,
    token: env.HOLDOUT_TOKEN || readText(layout.tokenFile).trim(),
    checkout,
    wiki: openWiki(wikiDir(layout.stateDir)),
    secrets: readSecrets(layout.secretsFile, env),
    // `.holdout/` is named too, for an owner who mounts the whole project.
    confinement: createConfinement({
      env,
      claude,
      runtime,
      hidden: [layout.dir, layout.stateDir, ...runtime.hidden],
    }),
    say,
  };
}

/** Refuses to let any role start unless it can be kept from the token and from the validator's files. */
export async function requireConfinement({ confinement, sheet, workDir }: WorkerProject): Promise<void> {
  if (confinement.kind === "bubblewrap") return confinement.check(join(workDir, `check-${randomUUID()}`));
  if (!(await isThisHost(new URL(sheet.validator).hostname))) return;
  throw new Refusal(
    "sandbox_unavailable",
    `The validator at ${sheet.validator} is on this machine, and without bubblewrap a role could read its hidden tests.`,
    "Install bubblewrap (on Linux), or put the validator on another machine.",
  );
}

async function isThisHost(hostname: string): Promise<boolean> {
  const found = await lookup(hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => []);
  const own = Object.values(networkInterfaces()).flatMap(
    (entries) => entries?.map(({ address }) => address) ?? [],
  );
  return found.some(
    ({ address }) => own.includes(address) || /^(::ffff:)?(127\.|7f|0\.0\.0\.0$)|^::1?$/.test(address),
  );
}
