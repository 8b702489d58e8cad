export * from "./performers/launch.js";
