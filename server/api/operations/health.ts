import { z } from "zod";
import { Refusal } from "../../support/refusal.js";
import { operation } from "../context.js";

export const health = operation({
  name: "health",
  summary: "Say whether the service is taking work. It is 503 while blocked.",
  http: [{ method: "GET", url: "/health" }],
  needs: ["benchmark"],
  input: z.object({}),
  output: z.object({ status: z.literal("ok") }),
  run({ benchmark }) {
    if (!benchmark.blocked()) return { status: "ok" as const };
    throw new Refusal(
      "benchmark_changed",
      "The service is blocked.",
      "The owner can see why with `holdout verify`.",
      {
        status: "blocked",
      },
    );
  },
});
