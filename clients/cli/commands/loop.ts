import type { Define } from "../commands.js";
import { defineFileCommands } from "./loop/files.js";
import { defineRunCommands } from "./loop/running.js";
import { defineViewCommand } from "./loop/view.js";

export const define: Define = (loop) => {
  defineFileCommands(loop);
  defineRunCommands(loop);
  defineViewCommand(loop);
};
