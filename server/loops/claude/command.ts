export * from "../performers/claude/command.js";
