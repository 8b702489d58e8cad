/** Where a run stands, read from its journal. Roles never take these facts from the loop's script. */
import type { Step } from "../../server/loops/index.js";
import { required } from "../worker/round.js";
import type { AttemptStart } from "./attempt.js";
import type { BaselineTrial } from "./baseline.js";
import type { AttemptRow } from "./results.js";

type Journalled = { steps: (role: string) => Step[] };

/** What `role` gave in the attempt under way. An edited script cannot pass off an earlier attempt's. */
export function outputOf<Output>({ steps }: Journalled, role: string): Output {
  const decided = steps("improve-decider").at(-1)?.started_tick ?? 0;
  const latest = steps(role).findLast(({ started_tick }) => started_tick > decided);
  return required(latest, role).output as Output;
}

/** The baseline's row, then one for each decided attempt. */
export const rowsOf = ({ steps }: Journalled): AttemptRow[] =>
  [...steps("improve-baseline"), ...steps("improve-decider")].map(
    ({ output }) => (output as { row: AttemptRow }).row,
  );

export interface ImproveProgress extends AttemptStart {
  rows: AttemptRow[];
  best: AttemptRow;
}

export function progressOf(context: Journalled): ImproveProgress {
  const rows = rowsOf(context);
  const best = rows.findLast(({ status }) => status !== "discard") as AttemptRow;
  const baseline = required(context.steps("improve-baseline").at(-1), "improve-baseline")
    .output as BaselineTrial;
  return { rows, best, baseline, attempt: rows.length, parent: best.commit as string };
}
