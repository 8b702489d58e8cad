import { shortDigest } from "../../../../server/support/digest.js";
import { EXIT } from "../../../../server/support/refusal.js";
import { plural } from "../../../../server/support/text.js";
import { openResearch } from "../../../research/research.js";
import {
  currentRun,
  listRuns,
  pathOfRun,
  type ResearchRunSummary,
  type ResearchStatus,
} from "../../../research/runs.js";
import { RESTORE_HINT, type Validation, validate } from "../../../research/validate.js";
import type { Define } from "../../commands.js";
import { type JsonOption, report, subcommand, table } from "../../output.js";

const runTable = (runs: ResearchRunSummary[]): string =>
  table(
    runs.map(({ run_id, status, parent_run, plan_sha256, name }) => ({
      run: run_id,
      status,
      parent: parent_run.run_id,
      plan_digest: plan_sha256 && shortDigest(plan_sha256),
      name,
    })),
    "No runs yet.",
  );

function describeStatus({ total_runs, latest, active_runs, next_protocol_action }: ResearchStatus): string {
  const shown = active_runs.length > 0 || !latest ? active_runs : [latest];
  return `${runTable(shown)}\n\n${plural(total_runs, "run")} in all.\nNext: ${next_protocol_action}`;
}

function describeValidation({ ok, runs }: Validation): string {
  const problems = runs.flatMap(({ path, problems }) => problems.map((problem) => `${path}: ${problem}`));
  if (!ok) return [...problems, `Try: ${RESTORE_HINT}`].join("\n");
  const unpinned = runs.filter(({ pinned }) => !pinned).length;
  return `${plural(runs.length, "run")} valid${unpinned ? `, ${unpinned} with no pinned hashes to check` : ""}.`;
}

export const defineReads: Define = (command) => {
  subcommand(command, "status", "Show the open run and the next step")
    .option("--fetch", "ask the remote first whether this checkout is up to date")
    .action(async (options: JsonOption & { fetch?: boolean }) => {
      const research = await openResearch(".");
      report(options, await research.status({ fetch: options.fetch ?? false }), describeStatus);
    });

  subcommand(command, "list", "List every run with its parent, oldest first").action(
    async (options: JsonOption) => {
      report(options, { runs: (await openResearch(".")).chain() }, ({ runs }) => runTable(runs));
    },
  );

  subcommand(command, "validate", "Check runs against the protocol, their pinned hashes and git history")
    .argument("[run]", "the run's id or path (default: the open run, or the newest)")
    .option("--all", "check every run, and that none was deleted")
    .action(async (run: string | undefined, options: JsonOption & { all?: boolean }) => {
      const { checkout } = await openResearch(".");
      const chosen = () => (run ? pathOfRun(checkout.dir, run) : currentRun(listRuns(checkout.dir))?.path);
      const validation = await validate(checkout, options.all ? undefined : chosen());
      report(options, validation, describeValidation);
      if (!validation.ok) process.exitCode = EXIT.no;
    });
};
