import { resolve } from "node:path";
import { EXIT, Refusal } from "../../../server/support/refusal.js";
import { dollars, plural } from "../../../server/support/text.js";
import { type Improvement, improve } from "../../improve/improve.js";
import { type AttemptRow, RESULTS_FILE } from "../../improve/results.js";
import type { Define } from "../commands.js";
import { confirm } from "../confirm.js";
import { repeated, untilInterrupted } from "../options.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../output.js";

interface Options extends JsonOption {
  agent?: string;
  judge?: string;
  mount?: string[];
  unconfinedChecks?: boolean;
  yes?: boolean;
  restart?: boolean;
}

const BASELINE_HINT =
  "Make it work in a fresh checkout of HEAD, which has no uncommitted or ignored file. Without --agent that is in a sandbox: --mount what else it needs.";

function describe({ stopped_by, branch, cost_usd, results }: Improvement): string {
  const [baseline, ...attempts] = results as [AttemptRow, ...AttemptRow[]];
  if (stopped_by === "baseline_failed")
    return `The baseline fails its checks; see ${baseline.artifacts}/.\nTry: ${BASELINE_HINT}`;
  const keeps = attempts.filter(({ status }) => status === "keep");
  const best = keeps.at(-1);
  return [
    `Kept ${keeps.length} of ${plural(attempts.length, "attempt")}, and stopped at ${stopped_by}. See ${RESULTS_FILE}.`,
    best &&
      best.metric_value !== null &&
      `The metric went from ${baseline.metric_value} to ${best.metric_value}.`,
    cost_usd > 0 && `Claude Code cost ${dollars(cost_usd)}.`,
    best && `Next: git merge ${branch}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export const define: Define = (command) => {
  command
    .option(
      "--agent <command>",
      "an sh line that makes one attempt, with the brief on stdin (default: Claude Code)",
    )
    .option(
      "--judge <command>",
      "without a metric: an sh line that exits 0 to keep a change (default: Claude Code)",
    )
    .option("--mount <dir>", "a folder that the sandbox shows read-only; repeatable", repeated)
    .option("--unconfined-checks", "run your commands on Claude Code's changes as you, outside its sandbox")
    .option("--yes", "accept the checks that `checks: auto` detects")
    .option("--restart", "start from HEAD although the last run is unfinished")
    .option(...JSON_FLAG)
    .action(async (options: Options) => {
      const improvement = await improve(".", {
        ...options,
        claude: ["claude"],
        mounts: (options.mount ?? []).map((dir) => resolve(dir)),
        env: process.env,
        signal: untilInterrupted(),
        say: progress,
        async confirmChecks(checks) {
          progress(`Detected checks:\n${checks.map((line) => `  ${line}`).join("\n")}`);
          return options.yes ?? confirm("Run these on every attempt?");
        },
      });

      const [baseline] = improvement.results as [AttemptRow];
      if (improvement.stopped_by === "baseline_failed") {
        if (baseline.checks !== "fail") {
          throw new Refusal(
            "bad_input",
            `The baseline could not be measured; see ${baseline.artifacts}/.`,
            BASELINE_HINT,
          );
        }
        process.exitCode = EXIT.no;
      }
      report(options, improvement, describe);
    });
};
