/** `loop run`, `loop regenerate` and `loop answer`. */
import { Argument } from "commander";
import {
  type Fields,
  libraryDirOf,
  OwnerAnswer,
  openStops,
  requireLibrary,
  waitingStops,
} from "../../../../server/loops/index.js";
import { Refusal } from "../../../../server/support/refusal.js";
import { readText } from "../../../../server/support/text.js";
import type { Define } from "../../commands.js";
import { describeStop } from "../../loops/describe.js";
import { converse, reportOutcome, startAndConverse } from "../../loops/follow.js";
import { withJournal, withLoops } from "../../loops/project.js";
import { assignments, numberBetween } from "../../options.js";
import { type JsonOption, report, subcommand } from "../../output.js";

interface RunOptions extends JsonOption {
  arg?: Fields;
  param?: Fields;
  task?: string;
  timeoutMinutes?: number;
  id?: string;
  retry?: boolean;
}

interface AnswerOptions extends JsonOption {
  digest?: string;
  notes?: string;
}

export const defineRunCommands: Define = (loop) => {
  subcommand(loop, "run <name>", "Run one of the project's loops, or resume a run of it")
    .option(
      "--arg <name=value>",
      "an argument of the script; a value is JSON or text (repeatable)",
      assignments,
    )
    .option("--param <name=value>", "a parameter that differs from its default (repeatable)", assignments)
    .option("--task <file>", "the task, kept with the run for its roles")
    .option("--timeout-minutes <n>", "the time for its roles together (default: 1440)", numberBetween(0.001))
    .option("--id <id>", "the run's id; one that exists is resumed")
    .option("--retry", "with --id: take a failed run up again at the step that failed")
    .action(runLoop);

  subcommand(
    loop,
    "regenerate <name>",
    "Have a loop's script written again from its edited definition, checked, and shown to you",
  ).action((name: string, options: JsonOption) => {
    requireLibrary(libraryDirOf(".")).definition(name);
    return runLoop("loop-authoring", { ...options, arg: { regenerate: name } });
  });

  subcommand(loop, "answer", "Show the questions that wait for the owner, or answer one")
    .argument("[run]", "the run's id")
    .addArgument(new Argument("[decision]", "your answer").choices(OwnerAnswer.shape.decision.options))
    .option("--digest <digest>", "the digest of the question that you read")
    .option("--notes <text>", "what to change, or why")
    .action(
      (id: string | undefined, decision: OwnerAnswer["decision"] | undefined, options: AnswerOptions) =>
        id && decision ? answer(id, decision, options) : showStops(id, options),
    );
};

async function runLoop(loop: string, options: RunOptions): Promise<void> {
  const { id, arg: args, param: params, timeoutMinutes: timeout_minutes, retry } = options;
  const task = options.task && readText(options.task);
  reportOutcome(options, await startAndConverse({ loop, id, args, params, task, timeout_minutes, retry }));
}

async function showStops(id: string | undefined, options: JsonOption): Promise<void> {
  const stops = await withJournal((journal) =>
    id ? openStops(journal, journal.get(id)) : waitingStops(journal),
  );
  report(options, { stops }, () => stops.map(describeStop).join("\n\n") || "Nothing waits for you.");
}

async function answer(id: string, decision: OwnerAnswer["decision"], options: AnswerOptions): Promise<void> {
  const { digest, notes } = options;
  if (!digest) {
    const hint = `Read the question with \`holdout loop answer ${id}\`, then add its --digest.`;
    throw new Refusal("bad_input", "An answer must name the digest of the question that it answers.", hint);
  }
  await withLoops(async (owner) => {
    await owner.call("answer_stop", { id, digest, decision, notes });
    const run = await owner.call("get_run", { id });
    if (!run.subject || run.origin === "branch") return reportOutcome(options, await converse(owner, id));
    const driver = run.side === "validator" ? "serve" : "worker run";
    report(options, run, () => `Answered. Run ${id} goes on under \`holdout ${driver}\`.`);
  });
}
