/** What `clients/` may use of the sandbox: its types, and the parts from which a role's sandbox is built. */
export { ancestors, envArgs, findProgram, ISOLATION, SYSTEM_PATH, systemArgs } from "./bubblewrap.js";
export { diagnose } from "./diagnosis.js";
export { hostPaths, NODE_BIN } from "./host-paths.js";
export { receiveImage } from "./image/copy.js";
export { imageStore, pruneImages } from "./image/store.js";
export { probeRuntimes } from "./probe.js";
export { deviceArgs } from "./profile.js";
export type { Command, Ending, Running, Sandbox, SandboxRuntime } from "./types.js";
