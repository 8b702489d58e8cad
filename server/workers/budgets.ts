import { z } from "zod";
import { type Clock, DAY_MS, isoTime } from "../support/clock.js";
import type { Db } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import type { Workers } from "./workers.js";

export const Budget = z.object({
  max_submissions: z.int(),
  counted: z.int(),
  remaining: z.int().describe("The budget, less what is counted or held for an upload."),
  attempts_remaining: z.int().describe("How many more invalid uploads and derailed reviews are allowed."),
  in_flight: z.int().describe("Submissions that are not final yet, dry runs aside."),
  refills_daily: z.boolean().describe("Whether only the last 24 hours count."),
});
export type Budget = z.infer<typeof Budget>;

interface Dependencies {
  db: Db;
  clock: Clock;
  workers: Pick<Workers, "get">;
  /** Whether the worker can submit no more, whatever its budget. */
  isClosedTo: (worker: string) => boolean;
  /** What the sheet gives every worker. */
  allowance: { budget: number; attempts: number };
}

type Spent = Record<"counted" | "held" | "attempts" | "in_flight", number>;

const SPENT = `SELECT total(count) FILTER (WHERE charge = 'counted') AS counted,
  total(count) FILTER (WHERE charge = 'held') AS held,
  total(count) FILTER (WHERE charge = 'attempt') AS attempts,
  total(count) FILTER (WHERE charge != 'free' AND status IN ('awaiting_upload', 'queued', 'reviewing')) AS in_flight`;

export type Budgets = ReturnType<typeof createBudgets>;

export function createBudgets({ db, clock, workers, allowance, isClosedTo }: Dependencies) {
  const spentEver = db.prepare<[string], Spent>(`${SPENT} FROM submission_tallies WHERE worker = ?`);
  const spentSince = db.prepare<[string, string], Spent>(
    `${SPENT} FROM (SELECT status, charge, 1 AS count FROM submissions WHERE worker = ? AND dry_run = 0 AND counts_from > ?)`,
  );

  function of(name: string): Budget {
    const worker = workers.get(name);
    const spent = (
      worker.refills_daily
        ? spentSince.get(worker.name, isoTime(clock() - DAY_MS))
        : spentEver.get(worker.name)
    ) as Spent;
    const budget = (worker.budget ?? allowance.budget) + worker.granted_budget;
    return {
      max_submissions: budget,
      counted: spent.counted,
      remaining: isClosedTo(worker.name) ? 0 : Math.max(0, budget - spent.counted - spent.held),
      attempts_remaining: Math.max(0, allowance.attempts + worker.granted_attempts - spent.attempts),
      in_flight: spent.in_flight,
      refills_daily: worker.refills_daily === 1,
    };
  }

  /** Refuses unless the worker may reserve one more submission. Call it in the reserving transaction. */
  function requireRoom(name: string): void {
    const budget = of(name);
    const hint = budget.refills_daily
      ? "Each one comes back 24 hours after its upload. `holdout check PATH --local` is still free."
      : "The owner can grant more. `holdout check PATH --local` is still free.";
    if (budget.attempts_remaining === 0) {
      throw new Refusal("attempts_spent", "Too many uploads were invalid, or derailed their review.", hint);
    }
    if (budget.remaining > 0) return;
    const held = budget.max_submissions - budget.counted;
    throw new Refusal(
      "budget_spent",
      `The budget of ${budget.max_submissions} is spent: ${budget.counted} counted, ${held} awaiting upload.`,
      held > 0
        ? "Submit with the `submission_id` of one that awaits its upload to get a new URL for it."
        : hint,
    );
  }

  return { of, requireRoom };
}

export const isClosed = (budget: Budget): boolean =>
  budget.in_flight === 0 && (budget.remaining === 0 || budget.attempts_remaining === 0);
