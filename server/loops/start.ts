export * from "./engine/start.js";
