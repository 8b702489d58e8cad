export const KB = 2 ** 10;
export const MB = 2 ** 20;
export const GB = 2 ** 30;

/** How much of a stream to take at once: large enough to be fast, and small enough not to block the event loop. */
export const CHUNK_BYTES = 256 * KB;
