/** A worker's `holdout.yaml`: every key, with its default and what it means. */
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { commandFrom } from "../../server/loops/index.js";
import { readText } from "../../server/support/text.js";
import { parseYaml, section } from "../../server/support/yaml.js";
import { amount, argv, name, names, optimizerUsd } from "../../server/task/sheet.js";

const Limits = section({
  cost_usd: amount.default(200).describe("What all of this project's runs may cost together."),
  hours: amount.default(24).describe("How long one `holdout worker run` may go on."),
  idle_rounds: z.int().min(1).default(3).describe("Rounds in a row without a verdict before it stops."),
  round_minutes: amount
    .default(240)
    .describe("The time that Claude Code has in one round, outages included."),
  offline_minutes: amount
    .default(120)
    .describe("How long to wait for a validator that does not answer, or whose reviews fail."),
});

const Runtime = section({
  mounts: names.describe("Host files and folders that roles may read: a virtual environment, a data set."),
  hidden: names.describe("Paths that roles must not see, though they lie under /usr or a mount."),
  path: names.describe("Folders put in front of PATH."),
  env: z
    .record(name, z.string())
    .default({})
    .describe("Environment variables. Secrets go in .holdout/secrets.env."),
  devices: names.describe("Devices passed through, such as a GPU."),
});

export const WorkerSheet = z.strictObject({
  validator: z.url({ protocol: /^https?$/ }).describe("The validator's address. HOLDOUT_URL overrides it."),
  task: name.nullable().default(null).describe("In a collection: the task that this folder works on."),
  all_tasks: z
    .boolean()
    .default(false)
    .describe("Work on every task of a collection, each in a folder under tasks/."),
  loop: name.default("research-iteration").describe("The loop that is run once per round."),
  params: z
    .preprocess((written) => written ?? {}, z.record(name, z.unknown()))
    .prefault({})
    .describe("The loop's parameters, such as `supervised: true`."),
  claude: argv.default(["claude"]).describe("The command that starts Claude Code."),
  optimizer_usd: optimizerUsd,
  limits: Limits.describe("When `holdout worker run` stops, short of the end of the budget."),
  runtime: Runtime.describe("What roles get beyond the system's programs and their work tree."),
});
export type WorkerSheet = z.output<typeof WorkerSheet>;

/** Paths come out absolute. They may be written from the sheet's folder, or from `~`. */
export function readWorkerSheet(file: string, env: NodeJS.ProcessEnv): WorkerSheet {
  const sheet = parseYaml(WorkerSheet, readText(file), file);
  const absolute = (path: string): string =>
    resolve(
      dirname(file),
      path.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir()),
    );
  const { runtime } = sheet;
  for (const key of ["mounts", "hidden", "path", "devices"] as const)
    runtime[key] = runtime[key].map(absolute);
  return { ...sheet, claude: commandFrom(dirname(file), sheet.claude) };
}

/** The sheet that `worker init` writes, with the limits spelt out because they decide what is spent. */
export function newSheet(validator: string, scope: { task?: string; all_tasks?: true } = {}): string {
  const { loop, limits } = WorkerSheet.parse({ validator });
  return `validator: ${JSON.stringify(validator)}
${Object.entries(scope)
  .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
  .join("")}loop: ${loop}
params: {} # see .claude/loops/${loop}.md
# optimizer_usd: 20 # lets the optimizer spend this on testing one edit of a role, when a problem recurs
limits:
  cost_usd: ${limits.cost_usd} # for all rounds together
  hours: ${limits.hours} # for one \`holdout worker run\`
  idle_rounds: ${limits.idle_rounds} # in a row without a verdict
runtime:
  mounts: [] # what roles may read beyond the system's programs
`;
}
