import type { Define } from "../commands.js";
import { defineReads } from "./research/reads.js";
import { defineRecord } from "./research/record.js";
import { defineServe } from "./research/serve.js";
import { defineConclusions, definePlanning } from "./research/steps.js";

export const define: Define = (command) => {
  for (const add of [definePlanning, defineRecord, defineConclusions, defineReads, defineServe]) add(command);
};
