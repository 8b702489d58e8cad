import { z } from "zod";
import { hasRoom } from "../../support/disk.js";
import { Refusal } from "../../support/refusal.js";
import { operation } from "../context.js";

export const health = operation({
  name: "health",
  summary:
    "Say whether the service is taking work. It is 503 while blocked, and 507 while short of disk space.",
  http: [{ method: "GET", url: "/health" }],
  needs: ["benchmark", "project", "sandbox"],
  input: z.object({}),
  output: z.object({ status: z.literal("ok") }),
  run({ benchmark, project, sandbox }) {
    if (benchmark.blocked()) {
      const hint = "The owner can see why with `holdout verify`.";
      throw new Refusal("benchmark_changed", "The service is blocked.", hint, { status: "blocked" });
    }
    if (!hasRoom(project.stateDir) || !hasRoom(sandbox.scratchParent)) {
      const hint = "The owner can see where with `holdout doctor`.";
      throw new Refusal("disk_full", "The server is short of disk space.", hint, { status: "disk_full" });
    }
    return { status: "ok" as const };
  },
});
