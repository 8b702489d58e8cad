/** In a file of its own, so that importing it does not load BullMQ. */
export const NO_RUNNER =
  "No runner is connected, so no stdio or jsonl test can run. Start one with `holdout runner`.";
