import type { StepContext } from "../loops/index.js";
import type { Installed } from "../measure/types.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { deliverablesFault } from "./charges.js";
import { type Facts, outOfTurn } from "./facts.js";
import type { Services } from "./services.js";
import type { Workbench } from "./workbench.js";

/** One step's view of the review that it is part of. */
export interface Review extends Services, StepContext {
  submission: SubmissionRecord;
  facts: Facts;
  workbench: Workbench;
}

/** The deliverable as the installer left it, for hidden inputs. */
export async function installed({ facts, workbench, signal }: Review): Promise<Installed> {
  const record = facts.last("installer");
  if (!record?.installed)
    throw outOfTurn("The deliverable cannot be run until the installer has installed it.");
  const install = await workbench.install(record.adapter, signal);
  if (install.ok) return install;
  // Hidden inputs may have been seen before the restart, so this is neither free nor quoted to the worker.
  throw deliverablesFault(`The deliverable installed once, but not again: ${install.reason}`);
}
