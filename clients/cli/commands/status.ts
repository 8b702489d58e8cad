import { Refusal } from "../../../server/support/refusal.js";
import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, RETRY_FLAG, withClientFlags } from "../submitting/connect.js";
import { describeStatus } from "../submitting/describe.js";
import { following } from "../submitting/follow.js";
import { answerNo, dryRunShortfall, shortfall } from "../submitting/shortfall.js";
import { listTasksInstead } from "../submitting/tasks.js";

export const define: Define = (command) =>
  withClientFlags(command)
    .argument("[id]", "a submission; without it, the budget and the latest submissions")
    .option("--wait", "wait until that submission is final; exit 1 unless it is `tested`")
    .option(...RETRY_FLAG)
    .action(async (id: string | undefined, flags: ClientFlags & { wait?: boolean }) => {
      if (flags.wait && !id) {
        throw new Refusal("bad_input", "--wait needs a submission's id.", "`holdout status` lists them.");
      }
      const client = await connect(flags);
      const final = flags.wait && id && (await following((options) => client.wait(id, options)));
      const reply = await client
        .query({ submission_id: id })
        .catch((error: unknown) =>
          id ? Promise.reject(error as Error) : listTasksInstead(error, client, flags),
        );
      if (reply) report(flags, reply, describeStatus);
      if (final) answerNo(final.dry_run ? dryRunShortfall(final) : shortfall(final));
    });
