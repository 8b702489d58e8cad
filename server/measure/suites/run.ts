import type { RunSuite } from "./types.js";

/** By framework. Each is loaded when it is first needed. */
const RUNNERS: Record<string, () => Promise<RunSuite>> = {};

export const runSuite: RunSuite = async (run) => {
  const load = RUNNERS[run.framework];
  if (!load) throw new Error(`Nothing runs a ${run.framework} suite.`);
  return (await load())(run);
};
