/** Every operation of the validator. */
import { listAudit } from "../audit/operations.js";
import { benchmarkOperations } from "../benchmark/operations.js";
import { loopOperations } from "../loops/operations.js";
import { amendLimit } from "../project/operations.js";
import { exportOperations } from "../submissions/export-operations.js";
import { cancelSubmission, query, submit } from "../submissions/operations.js";
import { ownerSubmissionOperations } from "../submissions/owner-operations.js";
import { resultOperations } from "../submissions/result-operations.js";
import { requirements, task } from "../task/operations.js";
import { workerOperations } from "../workers/operations.js";
import { health } from "./health.js";

export const operations = [
  task,
  requirements,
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
