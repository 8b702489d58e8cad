import { type Framework } from "../../task/settings/repository.js";
import type { RunSuite } from "./types.js";

const python = async (): Promise<RunSuite> => (await import("./python/run.js")).runPythonSuite;
const javaScript = async (): Promise<RunSuite> => (await import("./javascript/run.js")).runJavaScriptSuite;
const junit = async (): Promise<RunSuite> => (await import("./compiled/junit.js")).runJunitSuite;

/** By framework. Each is loaded when it is first needed. */
const RUNNERS: Record<Framework, () => Promise<RunSuite>> = {
  pytest: python,
  unittest: python,
  vitest: javaScript,
  jest: javaScript,
  mocha: javaScript,
  node: javaScript,
  go: async () => (await import("./compiled/go.js")).runGoSuite,
  cargo: async () => (await import("./compiled/cargo.js")).runCargoSuite,
  ctest: async () => (await import("./compiled/ctest.js")).runCtestSuite,
  maven: junit,
  junit,
  jasmine: javaScript,
};

export const runSuite: RunSuite = async (run) => (await RUNNERS[run.framework]())(run);
