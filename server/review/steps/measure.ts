import { measureLacking } from "../../measure/lacking.js";
import type { Installed } from "../../measure/types.js";
import { deliverablesFault } from "../charges.js";
import { type OutputOf, outOfTurn } from "../facts.js";
import type { Extension, Review } from "../review.js";

/** The deliverable as the installer left it, for hidden inputs. */
export async function installed({ facts, workbench, signal }: Extension): Promise<Installed> {
  const record = facts.last("installer");
  if (!record?.installed)
    throw outOfTurn("The deliverable cannot be run until the installer has installed it.");
  const install = await workbench.install(record.adapter, signal);
  if (install.ok) return install;
  // Hidden inputs may have been seen before the restart, so this is neither free nor quoted to the worker.
  throw deliverablesFault(`The deliverable installed once, but not again: ${install.reason}`);
}

/** Runs every active test that has no result yet. */
export async function measure(review: Review): Promise<OutputOf<"measurer">> {
  // A branch keeps its results apart from the submission's.
  const key = review.mode === "live" ? review.submission.submission_id : review.run.id;
  const snapshot = await review.benchmark.snapshot();
  const request = { key, installed: await installed(review), tests: snapshot.tests(), signal: review.signal };
  const { usable } = await review.workbench.inTurn(() => measureLacking(review, request));
  return { usable, key };
}

/** The name under which this review's results are stored. */
export function resultsKey({ facts }: Extension): string {
  const measured = facts.last("measurer");
  if (!measured) throw outOfTurn("There are no results until the measurer has been called.");
  return measured.key;
}
