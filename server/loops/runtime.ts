/** The part of the loop engine's surface that loads QuickJS. The rest is in `index.ts`. */
export { createEngine } from "./engine/engine.js";
export { readScript } from "./engine/script/source.js";
export {
  addCase,
  caseNamed,
  failuresByDay,
  listCases,
  markFixed,
  removeCase,
  replayCase,
} from "./inspect/cases.js";
export { checkLoop, describeDefects, LoopCheck, lackingSections } from "./inspect/check.js";
export { diagramOf, LoopSummary, summariesOf } from "./inspect/outline.js";
export { Replay, replay } from "./inspect/replay.js";
export { loopOperations } from "./operations.js";

/** Loaded only for a role that needs it, because it brings an HTTP server. */
export const loadClaude = () => import("./performers/claude/performer.js");
