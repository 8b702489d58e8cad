import { setImmediate } from "node:timers/promises";

const SLICE_MS = 4;

export type Pace = () => Promise<void> | undefined;

/**
 * Thousands of small files are several times quicker to handle with synchronous calls.
 * Awaiting the returned function between them lets the server answer others every few milliseconds.
 */
export function pacer(): Pace {
  let sliceEnd = performance.now() + SLICE_MS;
  async function rest(): Promise<void> {
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
  return () => (performance.now() < sliceEnd ? undefined : rest());
}
