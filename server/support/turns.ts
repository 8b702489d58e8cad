/** Long work shares the event loop with requests, so that the server goes on answering meanwhile. */
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";

const SLICE_MS = 4;

let waitingRequests: Promise<void> | undefined;

/** For requests. All that await this in one turn of the event loop resume together, after that turn's I/O. */
export const yieldTogether = (): Promise<void> =>
  (waitingRequests ??= setImmediate().then(() => {
    waitingRequests = undefined;
  }));

/** For background work. Waits one turn of the event loop, or two if requests are waiting. */
async function nextTurn(): Promise<void> {
  await setImmediate();
  if (waitingRequests) await setImmediate();
}

export type Pace = () => Promise<void> | undefined;

/**
 * Thousands of small files are several times quicker to handle with synchronous calls.
 * Awaiting the returned function between them lets the server answer others every few milliseconds.
 */
export function pacer(): Pace {
  let sliceEnd = performance.now() + SLICE_MS;
  async function rest(): Promise<void> {
    await nextTurn();
    sliceEnd = performance.now() + SLICE_MS;
  }
  return () => (performance.now() < sliceEnd ? undefined : rest());
}

const oneAtATime = pLimit(1);

/**
 * Await it before a few milliseconds of work. Each caller gets a turn of the event loop to itself,
 * so that a request waits behind one such piece of work, however many batches are under way.
 */
export const yieldAlone = (): Promise<void> => oneAtATime(nextTurn);
