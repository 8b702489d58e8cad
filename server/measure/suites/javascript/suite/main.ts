/** The program in the suite's sandbox. Each runner loads it in its own way, and stand-in modules call it. */
import { awaitMocks } from "./runners/vitest.js";
import { load } from "./session.js";

export { followJasmine } from "./runners/jasmine.js";
export { runJestFile } from "./runners/jest.js";
export { followMocha } from "./runners/mocha.js";
export { followNodeTest, reportNodeTest } from "./runners/node.js";
export { followVitestFile, VitestReporter } from "./runners/vitest.js";
export { awaitMocks, load };

// Jest gives tests a copy of `process`, and no other way to reach a module that it did not load.
Object.defineProperty(process, "__holdout", {
  value: () => ({ awaitMocks, load }),
  configurable: true,
  writable: true,
});
