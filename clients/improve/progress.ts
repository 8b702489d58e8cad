/** Where a run stands, read from its journal. No role takes the script's word for any of it. */
import type { Step } from "../../server/loops/records.js";
import type { Attempt, Baseline } from "./attempt.js";
import type { Row } from "./results.js";

type Journalled = { steps: (role: string) => Step[] };

export const lastOutput = <Output>({ steps }: Journalled, role: string): Output =>
  steps(role).at(-1)?.output as Output;

/** The baseline's row, then one for each decided attempt. */
export const rowsOf = ({ steps }: Journalled): Row[] =>
  [...steps("improve-baseline"), ...steps("improve-decider")].map(
    ({ output }) => (output as { row: Row }).row,
  );

export interface Progress extends Attempt {
  rows: Row[];
  best: Row;
}

export function progressOf(context: Journalled): Progress {
  const rows = rowsOf(context);
  const best = rows.findLast(({ status }) => status !== "discard") as Row;
  const baseline = lastOutput<Baseline>(context, "improve-baseline");
  return { rows, best, baseline, attempt: rows.length, parent: best.commit as string };
}
