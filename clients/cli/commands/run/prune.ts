/** `run prune`. */
import { pruneRuns } from "../../../../server/loops/index.js";
import { DAY_MS, isoTime } from "../../../../server/support/clock.js";
import { plural } from "../../../../server/support/text.js";
import { layoutOf, servedUrl } from "../../../../server/task/layout.js";
import type { Define } from "../../commands.js";
import { withJournal } from "../../loops/project.js";
import { numberBetween } from "../../options.js";
import { type JsonOption, report, subcommand } from "../../output.js";

export const definePrune: Define = (run) => {
  subcommand(run, "prune", "Delete old runs, or only their transcripts where Holdout still reads their steps")
    .requiredOption("--older-than-days <n>", "only runs that ended longer ago", numberBetween(0, 36_500))
    .option("--dry-run", "count them, and delete nothing")
    .action(async (options: JsonOption & { olderThanDays: number; dryRun?: boolean }) => {
      const pruned = await withJournal((journal) => {
        const counts = pruneRuns(journal, isoTime(Date.now() - options.olderThanDays * DAY_MS), options);
        // Shrinking the file locks it for as long as that takes. Without it, later runs use the freed space.
        const inUse =
          servedUrl(layoutOf(".")) || journal.list({ status: "running", limit: 1 }).items.length > 0;
        if (!options.dryRun && !inUse) journal.db.exec("VACUUM");
        return counts;
      });
      const what = `${plural(pruned.deleted, "run")}, and the transcripts of ${pruned.trimmed} more`;
      report(options, pruned, () => `${options.dryRun ? "Would delete" : "Deleted"} ${what}.`);
    });
};
