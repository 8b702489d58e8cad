/** Every operation of the validator. */

import { loopOperations } from "../loops/runtime.js";
import { listAudit } from "./operations/audit.js";
import { benchmarkOperations } from "./operations/benchmark.js";
import { exportOperations } from "./operations/exports.js";
import { health } from "./operations/health.js";
import { amendLimit } from "./operations/limits.js";
import { localCheckTerms } from "./operations/local-check.js";
import { resultOperations } from "./operations/results.js";
import { ownerSubmissionOperations } from "./operations/submissions.js";
import { cancelSubmission, query, submit } from "./operations/submitting.js";
import { requirements, task } from "./operations/task.js";
import { workerOperations } from "./operations/workers.js";

export const operations = [
  task,
  requirements,
  localCheckTerms,
  submit,
  query,
  cancelSubmission,
  ...workerOperations,
  ...ownerSubmissionOperations,
  ...resultOperations,
  ...exportOperations,
  ...benchmarkOperations,
  ...loopOperations,
  amendLimit,
  listAudit,
  health,
];

export type OperationName = (typeof operations)[number]["name"];
export type OperationNamed<Name extends OperationName> = Extract<(typeof operations)[number], { name: Name }>;
