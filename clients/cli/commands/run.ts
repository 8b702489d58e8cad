import type { Define } from "../commands.js";
import { defineBranch } from "./run/branch.js";
import { defineCases } from "./run/cases.js";
import { definePrune } from "./run/prune.js";
import { defineReading } from "./run/reading.js";
import { defineRecordings } from "./run/recordings.js";

export const define: Define = (run) => {
  for (const defineSome of [defineReading, defineRecordings, defineBranch, defineCases, definePrune])
    defineSome(run);
};
