import type { Step } from "../../server/loops/index.js";

export type TimeBudget = ReturnType<typeof timeBudget>;

/** Time spent before an interruption counts, and time spent interrupted does not. */
export function timeBudget(budgetMs: number, earlier: readonly Step[]) {
  const spentMs = earlier
    .filter(({ role }) => role !== "improve-baseline")
    .reduce((sum, { duration_ms }) => sum + duration_ms, 0);
  let deadline: number | undefined;
  return {
    /** The clock starts at the first call, which comes after the baseline. */
    leftMs(): number {
      deadline ??= Date.now() + (budgetMs || Infinity) - spentMs;
      return deadline - Date.now();
    },
  };
}
