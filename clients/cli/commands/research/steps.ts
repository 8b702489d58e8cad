import { buffer } from "node:stream/consumers";
import { InvalidArgumentError } from "commander";
import { shortDigest } from "../../../../server/support/digest.js";
import { parseInput } from "../../../../server/support/parse.js";
import { Refusal } from "../../../../server/support/refusal.js";
import { decodeText, readText } from "../../../../server/support/text.js";
import { RunDate } from "../../../research/plans.js";
import { openResearch, type Research } from "../../../research/research.js";
import type { Define } from "../../commands.js";
import { confirm } from "../../confirm.js";
import { type JsonOption, progress, report, subcommand } from "../../output.js";
import { RUN_ARGUMENT, type StepOptions, stepCommand, takeStep } from "./shared.js";

function notBlank(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError("It must not be blank.");
}

async function readMarkdown(file: string): Promise<string> {
  const text = file === "-" ? decodeText(await buffer(process.stdin), "The input") : readText(file);
  if (text.trim()) return text;
  throw new Refusal("bad_input", `${file === "-" ? "The input" : file} is empty.`, "Write it first.");
}

/**
 * Shows the plan, and gives its digest once it is approved. With no terminal to ask at, giving the
 * command is the approval, unless it comes from Claude Code's shell.
 */
async function askApproval(research: Research, run: string | undefined): Promise<string> {
  const { path, plan, digest } = await research.planToApprove(run);
  progress(`${path}, plan digest ${shortDigest(digest)}:\n\n${plan}`);
  if (process.stdin.isTTY ? await confirm("Approve this plan?") : !process.env.CLAUDECODE) return digest;
  const hint = `Once you, the human, have read it: holdout research approve --digest ${shortDigest(digest)}`;
  throw new Refusal("wrong_state", "The plan was not approved.", hint);
}

export const definePlanning: Define = (command) => {
  subcommand(
    command,
    "init",
    "Commit the protocol's starting files. Existing runs and files are left as they are",
  )
    .argument("[dir]", "a git checkout", ".")
    .action(async (dir: string, options: JsonOption) => {
      report(options, await (await openResearch(dir)).init(), ({ written, next_protocol_action }) =>
        [...written.map((path) => `Wrote ${path}.`), `Next: ${next_protocol_action}`].join("\n"),
      );
    });

  stepCommand(command, "new", "Start the next run")
    .argument("<name>", "a few words, which also name its folder", notBlank)
    .option("--plan <file>", "the finished plan, or - for stdin (default: a template to fill in)")
    .option("--date <YYYY-MM-DD>", "the run's date (default: today, in UTC)")
    .action(async (name: string, options: StepOptions & { plan?: string; date?: string }) => {
      const plan = options.plan === undefined ? undefined : await readMarkdown(options.plan);
      const run_date = parseInput(RunDate.optional(), options.date, { locate: () => "--date" });
      await takeStep(options, (research, author) => research.create({ name, plan, author, run_date }));
    });

  stepCommand(command, "ready", "Save a filled-in plan, which can then no longer change")
    .argument(...RUN_ARGUMENT)
    .action(async (run: string | undefined, options: StepOptions) => {
      await takeStep(options, (research) => research.ready({ run }));
    });

  stepCommand(command, "approve", "Read the plan and approve it. For a human only")
    .argument(...RUN_ARGUMENT)
    .option("--digest <digest>", "approve without being asked, if the plan still has this digest")
    .action(async (run: string | undefined, options: StepOptions & { digest?: string }) => {
      await takeStep(options, async (research, author) =>
        research.approve({ run, author, digest: options.digest ?? (await askApproval(research, run)) }),
      );
    });
};

export const defineConclusions: Define = (command) => {
  const interpretations = [
    ["analyze", "Save the analysis of the recorded results", "saveAnalysis"],
    ["critique", "Save the critique, as someone other than the analyst", "saveCritique"],
  ] as const;
  for (const [name, summary, save] of interpretations) {
    stepCommand(command, name, summary)
      .argument("<file>", "the Markdown to save, or - for stdin")
      .argument(...RUN_ARGUMENT)
      .action(async (file: string, run: string | undefined, options: StepOptions) => {
        const content = await readMarkdown(file);
        await takeStep(options, (research, author) => research[save]({ run, content, author }));
      });
  }

  stepCommand(command, "complete", "Close a critiqued run")
    .argument(...RUN_ARGUMENT)
    .action(async (run: string | undefined, options: StepOptions) => {
      await takeStep(options, (research) => research.complete({ run }));
    });

  stepCommand(command, "abandon", "Give up an unfinished run, keeping its files")
    .argument(...RUN_ARGUMENT)
    .requiredOption("--reason <text>", "why, for whoever reads the history", notBlank)
    .action(async (run: string | undefined, options: StepOptions & { reason: string }) => {
      await takeStep(options, (research, author) =>
        research.abandon({ run, author, reason: options.reason }),
      );
    });
};
