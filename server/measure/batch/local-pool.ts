import type { Sandbox } from "../../sandbox/types.js";
import type { Cores } from "../cores.js";
import type { Pool } from "./batch.js";
import { runBatch } from "./run-batch.js";

export const createLocalPool = (sandbox: Sandbox, cores: Cores): Pool => ({
  slots: () => cores.slots(),
  run: (installed, batch, signal) =>
    cores.inSlot(() => runBatch(sandbox, installed, batch, signal), {
      worker: installed.deliverable.worker,
      signal,
    }),
});
