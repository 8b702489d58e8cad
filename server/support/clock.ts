/** Milliseconds since 1970. Passed in, so that a test can move time. */
export type Clock = () => number;

export const isoTime = (ms: number): string => new Date(ms).toISOString();

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** Caps a delay at the longest that Node supports, since a longer timer would fire at once. */
export const timerMs = (ms: number): number => Math.min(Math.max(0, Math.ceil(ms)), 2 ** 31 - 1);

/** The waits between the tries of something that keeps failing, each twice the one before. */
export function* backoff(firstMs: number, longestMs: number): Generator<number, never> {
  for (let waitMs = firstMs; ; waitMs = Math.min(2 * waitMs, longestMs)) yield waitMs;
}
