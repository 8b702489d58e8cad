import pLimit from "p-limit";

/** The machine's cores, as slots. Reviews and dry runs share them, first come, first served. */
export interface Cores {
  slots(): number;
  /** Runs work that takes a core, such as a batch or a command grader, once a slot is free. */
  inSlot<Result>(work: () => Promise<Result>): Promise<Result>;
}

export function createCores(slots: () => number): Cores {
  const limit = pLimit(slots());
  return {
    slots,
    inSlot(work) {
      if (limit.concurrency !== slots()) limit.concurrency = slots(); // the owner amended it
      return limit(work);
    },
  };
}
