/** Every operation of the validator. */

import { loopOperations } from "../loops/runtime.js";
import { attestOperations } from "./operations/attest.js";
import { listAudit } from "./operations/audit.js";
import { benchmarkOperations } from "./operations/benchmark.js";
import { contestOperations } from "./operations/contest.js";
import { disputeOperations } from "./operations/disputes.js";
import { exportOperations } from "./operations/exports.js";
import { health } from "./operations/health.js";
import { downloadImage } from "./operations/image.js";
import { amendLimit } from "./operations/limits.js";
import { localCheckTerms } from "./operations/local-check.js";
import { probeOperations } from "./operations/probe.js";
import { resultOperations } from "./operations/results.js";
import { ownerSubmissionOperations } from "./operations/submissions.js";
import { cancelSubmission, query, submit } from "./operations/submitting.js";
import { sweBenchReport } from "./operations/swe-bench-report.js";
import { requirements, task } from "./operations/task.js";
import { taskListOperations } from "./operations/tasks.js";
import { amendTerms } from "./operations/terms.js";
import { workerOperations } from "./operations/workers.js";
import { withTaskInput } from "./task-calls.js";

const declared = [
  task,
  requirements,
  localCheckTerms,
  downloadImage,
  ...taskListOperations,
  submit,
  query,
  cancelSubmission,
  ...workerOperations,
  ...ownerSubmissionOperations,
  ...resultOperations,
  ...exportOperations,
  sweBenchReport,
  ...benchmarkOperations,
  ...probeOperations,
  ...disputeOperations,
  ...loopOperations,
  ...contestOperations,
  ...attestOperations,
  amendLimit,
  amendTerms,
  listAudit,
  health,
];

export const operations = declared.map((one) => withTaskInput(one as never));

export type OperationName = (typeof declared)[number]["name"];
export type OperationNamed<Name extends OperationName> = Extract<(typeof declared)[number], { name: Name }>;
