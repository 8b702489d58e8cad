export const KB = 2 ** 10;
export const MB = 2 ** 20;
export const GB = 2 ** 30;

/** How much of a stream to take at once: few enough calls to be quick, and each over in a moment. */
export const CHUNK_BYTES = 256 * KB;
