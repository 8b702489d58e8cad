import { CLAUDE_PROBLEMS } from "../../../server/loops/index.js";
import { EXIT } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import { shortList } from "../../improve/text.js";
import { keepScripts, tryScripts, writeFacts } from "../../worker/environment.js";
import { initForAllTasks, initWorker, type WorkerSetup } from "../../worker/init.js";
import { openWorker, requireConfinement } from "../../worker/worker.js";
import type { Define } from "../commands.js";
import { type JsonOption, report, subcommand } from "../output.js";
import { defineRun } from "./worker/run.js";

export const define: Define = (worker) => {
  subcommand(
    worker,
    "init [dir]",
    "Connect a new or existing git repository to a validator, with the token in HOLDOUT_TOKEN",
  )
    .option("--url <url>", "the validator's address (default: HOLDOUT_URL)")
    .option("--task <name>", "in a collection: work on this task alone (default: all of them)")
    .action(async (dir = ".", options: JsonOption & { url?: string; task?: string }) => {
      const all = options.task ? undefined : await initForAllTasks(dir, process.env, options.url);
      if (!all) return report(options, await initWorker(dir, process.env, options), describeInit);
      const next = "Check the limits in holdout.yaml. `holdout worker run` then goes through the tasks.";
      report(options, all, () => `Connected ${all.dir} to the collection at ${all.validator}.\n${next}`);
    });

  defineRun(worker.command("run [dir]"));

  subcommand(
    worker,
    "environment [draft]",
    "Write the machine's facts to CLAUDE.md and try the experiment scripts; keep a draft of them that works",
  ).action(async (draft: string | undefined, options: JsonOption) => {
    const opened = await openWorker(".", process.env);
    await requireConfinement(opened);
    const [fault, facts] = await Promise.all([tryScripts(opened, draft), writeFacts(opened)]);
    if (draft && !fault) await keepScripts(opened, draft);
    const verdict = fault
      ? `The scripts do not work${draft ? ", so they were not kept" : ""}:\n${fault}`
      : `The scripts work${draft ? ", and were kept" : ""}.`;
    report(options, { facts, fault }, () => `${facts}\n\n${verdict}`);
    if (fault) process.exitCode = EXIT.no;
  });
};

function describeInit({
  dir,
  validator,
  remaining,
  written,
  kept,
  uncommitted,
  sandbox,
  claude,
  environment_fault,
}: WorkerSetup): string {
  const tops = [...new Set(written.map((path) => path.replace(/^\.claude\/.*/, ".claude/")))];
  return [
    `Connected ${dir} to ${validator}, with ${plural(remaining, "submission")} left.`,
    tops.length > 0 && `Wrote ${tops.join(", ")}.`,
    kept.length > 0 && `Left ${kept.join(", ")} as found.`,
    uncommitted.length > 0 &&
      `Rounds start from HEAD. Commit what they should build on: ${shortList(uncommitted)}.`,
    "This machine's facts are in a marked section of CLAUDE.md.",
    `Roles run ${sandbox === "bubblewrap" ? "under bubblewrap" : "in Claude Code's own sandbox, as there is no bubblewrap"}.`,
    environment_fault && `The environment skill's scripts do not work here: ${environment_fault}`,
    claude === "signed_in"
      ? ""
      : `Claude Code is ${CLAUDE_PROBLEMS[claude].problem}. ${CLAUDE_PROBLEMS[claude].fix}, or name another command under \`claude\` in holdout.yaml.`,
    "Check the limits in holdout.yaml, then start with `holdout worker run`.",
  ]
    .filter(Boolean)
    .join("\n");
}
