/**
 * A deliverable can load the machine in a rhythm, and its worker can read that rhythm from how long the
 * server takes to answer. So while a review runs, requests go ahead only at random ticks. All callers
 * share the ticks, so that more requests give no more samples. A request waits for two ticks, because
 * otherwise the gap between the last request let in and the first reply would show the load.
 *
 * This adds noise. It narrows the channel, and does not close it: docs/security.md has the figures.
 */
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const TICK_MS = { min: 2, max: 18 };

/** The returned function gives what a request must wait for, if anything. */
export function createPacing(isReviewing: () => boolean): () => Promise<void> | undefined {
  let tick: Promise<void> | undefined;
  const nextTick = (): Promise<void> =>
    (tick ??= sleep(randomInt(TICK_MS.min, TICK_MS.max + 1)).then(() => {
      tick = undefined;
    }));
  return () => (isReviewing() ? nextTick().then(nextTick) : undefined);
}
