/** What is left of a run's time, cost cap and slots, for the processes that perform its roles. */
import pLimit from "p-limit";
import type { RunLedger } from "../journal.js";
import type { ToolCall } from "../records.js";

/** A script may fan out over thousands of items, and each Claude Code takes over 100 MB. */
const SLOTS = 8;

export interface Allowance {
  leftMs(): number;
  /** Does `work` once fewer than `SLOTS` others are at it. */
  withSlot<Result>(work: () => Promise<Result>): Promise<Result>;
  /**
   * Holds a share of the cost cap, `maxUsd` at most, while `work` runs for a step. So the processes
   * at work are never promised more than is left between them. A share of 0 or less means it is spent.
   */
  withShare<Result>(step: string, maxUsd: number, work: (usd: number) => Promise<Result>): Promise<Result>;
}

/** Time in Holdout's own tools does not count against a run's limit, because they may be running tests. */
export const msInOurTools = (calls: readonly ToolCall[]): number =>
  calls.reduce((sum, call) => sum + (call.name.startsWith("mcp__") ? call.duration_ms : 0), 0);

export function allowanceOf(ledger: RunLedger): Allowance {
  const { max_cost_usd: capUsd, timeout_ms: timeoutMs } = ledger.run();
  const shares = new Map<string, { usd: number; returned: Promise<unknown> }>();

  const leftMs = (): number =>
    ledger
      .steps()
      .filter((step) => step.attempts > 0 && !step.inherited)
      .reduce((left, step) => left - step.duration_ms + msInOurTools(step.tool_calls), timeoutMs ?? Infinity);

  const withShare: Allowance["withShare"] = async (step, maxUsd, work) => {
    if (capUsd === null) return work(maxUsd);
    const freeUsd = (): number =>
      [...shares.values()].reduce((free, { usd }) => free - usd, capUsd - ledger.run().usage.cost_usd);
    while (freeUsd() <= 0 && shares.size > 0)
      await Promise.race([...shares.values()].map(({ returned }) => returned));

    const claimants = ledger
      .steps()
      .filter(
        ({ key, status, performer }) => status === "running" && performer === "claude" && !shares.has(key),
      );
    const usd = Math.min(maxUsd, freeUsd() / Math.min(claimants.length, SLOTS - shares.size));
    const working = work(usd).finally(() => shares.delete(step));
    shares.set(step, { usd, returned: working.catch(() => {}) });
    return working;
  };

  return { leftMs, withSlot: pLimit(SLOTS), withShare };
}
