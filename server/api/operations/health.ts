import { z } from "zod";
import { hasRoom } from "../../support/disk.js";
import { withLease } from "../../support/leases.js";
import { Refusal } from "../../support/refusal.js";
import { taskNameOf } from "../../task/collection.js";
import { operation } from "../context.js";

export const health = operation({
  name: "health",
  summary:
    "Say whether the service is taking work. It is 503 while blocked, and 507 while short of disk space.",
  http: [{ method: "GET", url: "/health" }],
  needs: ["home", "tasks"],
  input: z.object({}),
  output: z.object({ status: z.literal("ok") }),
  async run({ home, tasks }) {
    // A collection goes on serving beside a blocked task.
    const single = home.project && tasks.acquire(taskNameOf(home.dir), "open");
    if (single && (await withLease(single, ({ benchmark }) => benchmark.blocked()))) {
      const hint = "The owner can see why with `holdout verify`.";
      throw new Refusal("benchmark_changed", "The service is blocked.", hint, { status: "blocked" });
    }
    if (!hasRoom(home.stateDir) || !hasRoom(home.scratchDir)) {
      const hint = "The owner can see where with `holdout doctor`.";
      throw new Refusal("disk_full", "The server is short of disk space.", hint, { status: "disk_full" });
    }
    return { status: "ok" as const };
  },
});
