import pLimit from "p-limit";
import type { Sandbox } from "../../sandbox/types.js";
import type { Pool } from "./batch.js";
import { runBatch } from "./run-batch.js";

export interface LocalPool extends Pool {
  /** Runs other work that takes a core, such as a command grader, under the same limit. */
  inSlot<Result>(work: () => Promise<Result>): Promise<Result>;
}

/** One for the whole server: reviews and dry runs share its slots, first come, first served. */
export function createLocalPool(sandbox: Sandbox, slots: () => number): LocalPool {
  const limit = pLimit(slots());

  function inSlot<Result>(work: () => Promise<Result>): Promise<Result> {
    if (limit.concurrency !== slots()) limit.concurrency = slots(); // the owner amended it
    return limit(work);
  }

  return {
    slots,
    inSlot,
    run: (installed, batch, signal) => inSlot(() => runBatch(sandbox, installed, batch, signal)),
  };
}
