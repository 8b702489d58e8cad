export type { EngineHooks as Side } from "./hooks.js";
export * from "./hooks.js";
