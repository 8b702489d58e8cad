/**
 * What the rest of Holdout may use of the loop engine: its records, its library of loops and roles, and its hooks.
 * Whatever runs or parses a script is in `runtime.ts`, so that a command which only reads runs starts quickly.
 */
export { BUILT_IN_ROLES } from "./built-in-roles.js";
export { isStale, sectionsOf, stamped, suitsSide } from "./definition.js";
export type { Engine, EngineOptions } from "./engine/engine.js";
export { abandonRun, costCapOf, newRunId, type RunRequest } from "./engine/start.js";
export { answerCommand, openStops, waitingStops } from "./engine/stops.js";
export { Failure, type FailureKind, failure, failureOf, RunError } from "./failure.js";
export {
  type BuiltIn,
  builtIn,
  type EngineHooks,
  type StepContext,
  type Workplace,
} from "./hooks.js";
export { BranchRequest, Comparison, comparisonOf, INCUMBENT, saveBranches } from "./inspect/branch.js";
export type { Case, CaseResult } from "./inspect/cases.js";
export type { CheckOptions } from "./inspect/check.js";
export type { Diagram } from "./inspect/outline.js";
export { configFor, receiptOf } from "./inspect/receipts/receipt.js";
export { brokenRules, readConfig, readCycle } from "./inspect/receipts/rules.js";
export { Cycle, jsonSchemaOf, RECEIPT_SCHEMAS } from "./inspect/receipts/schemas.js";
export { ARCHIVE_SUFFIX, archiveOf, importRecording, readArchive, recordingOf } from "./inspect/recording.js";
export { RunView, requireStep, viewOf } from "./inspect/view.js";
export {
  JOURNAL_FILE,
  type Journal,
  openJournal,
  type RunFilter,
  readJournal,
  usageByRole,
} from "./journal.js";
export {
  type Library,
  type LibraryFiles,
  libraryDirOf,
  libraryOf,
  pathOf,
  readLibrary,
  readSource,
  requireLibrary,
  SHIPPED_LIBRARY,
  shippedLibrary,
} from "./library.js";
export { commandFrom } from "./performers/claude/command.js";
export { claudeConfigDir, loginFiles } from "./performers/claude/login.js";
export { notInstalled } from "./performers/claude/next-action.js";
export { CLAUDE_PROBLEMS, type ClaudeStatus, claudeStatus } from "./performers/claude/status.js";
export { messagesOf, transcriptText } from "./performers/claude/transcript.js";
export { type Launch, launch, startCommand } from "./performers/launch.js";
export { pruneRuns } from "./prune.js";
export {
  Fields,
  isFinal,
  OwnerAnswer,
  Run,
  type RunEvent,
  RunStatus,
  RunSummary,
  Step,
  Stop,
  Usage,
} from "./records.js";
export type { Role } from "./role.js";
export {
  type Baseline,
  filesForSide,
  fileWithSide,
  LIBRARY_PATH,
  libraryPaths,
  readBaseline,
  seedLibrary,
  writeBaseline,
} from "./seed.js";
