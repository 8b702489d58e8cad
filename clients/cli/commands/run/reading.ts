/** `run list`, `show` and `receipt`. */
import { existsSync } from "node:fs";
import { Option } from "commander";
import { writeDurably } from "../../../../benchmark-store/durable-file.js";
import {
  type Cycle,
  configFor,
  type Journal,
  type RunFilter,
  RunStatus,
  receiptOf,
  recordingOf,
  requireStep,
  transcriptText,
  viewOf,
} from "../../../../server/loops/index.js";
import type { PageRequest } from "../../../../server/support/paging.js";
import { Refusal } from "../../../../server/support/refusal.js";
import { dollars, readText } from "../../../../server/support/text.js";
import type { Define } from "../../commands.js";
import { describeOutcome, describeSteps } from "../../loops/describe.js";
import { withJournal } from "../../loops/project.js";
import { numberBetween } from "../../options.js";
import { type JsonOption, progress, report, subcommand, table } from "../../output.js";

const wholeNumber = (text: string): number => Math.floor(numberBetween(1)(text));

export const defineReading: Define = (run) => {
  subcommand(run, "list", "List recorded runs, newest first")
    .option("--loop <name>", "only runs of this loop")
    .addOption(new Option("--status <status>", "only runs with this status").choices(RunStatus.options))
    .option("--subject <id>", "only runs about this, such as a submission")
    .option("--limit <n>", "the most to list", wholeNumber, 100)
    .option("--cursor <n>", "go on from an earlier list", wholeNumber)
    .action((options: JsonOption & RunFilter & PageRequest) =>
      withJournal((journal) => list(journal, options)),
    );

  subcommand(
    run,
    "show <id> [step]",
    "Show a run's steps, or one (by key or role) with its input, output and transcript",
  ).action((id: string, step: string | undefined, options: JsonOption) =>
    withJournal((journal) => show(journal, id, step, options)),
  );

  subcommand(run, "receipt <id>", "Print a run as a nine-stage receipt, in JSON")
    .option("--config <file>", "also write a TOML policy that permits just what this run executed")
    .action(async (id: string, { config }: { config?: string }) => {
      const cycle = await withJournal((journal) => receiptOf(recordingOf(journal, id)));
      if (config) await writePolicy(config, cycle);
      report({ json: true }, cycle, String);
    });
};

/** A policy that is there is what later runs are held to, so none of them replaces it. */
async function writePolicy(file: string, cycle: Cycle): Promise<void> {
  const policy = `${(await import("smol-toml")).stringify(configFor(cycle))}\n`;
  if (!existsSync(file) || readText(file) === policy) return writeDurably(file, policy);
  throw new Refusal(
    "already_exists",
    `${file} holds another policy.`,
    "Leave out --config, or name a new file.",
  );
}

function list(journal: Journal, options: JsonOption & RunFilter & PageRequest): void {
  const { items: runs, next_cursor } = journal.list(options);
  const rows = runs.map(({ id, loop, status, failure, origin, started_at, usage }) => ({
    id,
    loop,
    status: failure ? `${status}: ${failure.kind}` : status,
    origin,
    started_at,
    cost: dollars(usage.cost_usd),
  }));
  report(options, { runs, next_cursor }, () => table(rows, "No runs."));
  if (next_cursor !== null) progress(`There are more: add --cursor ${next_cursor}`);
}

function show(journal: Journal, id: string, key: string | undefined, options: JsonOption): void {
  if (!key)
    return report(options, viewOf(journal, id), (run) => `${describeSteps(run)}\n\n${describeOutcome(run)}`);

  const step = requireStep(journal, id, key);
  const transcript = journal.transcript(id, step.key);
  report(options, { ...step, transcript }, () =>
    `${JSON.stringify(step, null, 2)}\n\n${transcriptText(transcript)}`.trim(),
  );
}
