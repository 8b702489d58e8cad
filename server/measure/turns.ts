import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";

const oneAtATime = pLimit(1);

/**
 * Await it before a few milliseconds of work. Each caller gets a turn of the event loop to itself,
 * so that a request waits behind one such piece of work, however many batches are under way.
 */
export const ownTurn = (): Promise<void> => oneAtATime(() => setImmediate());
