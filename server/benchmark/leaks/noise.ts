const BLOCK_BYTES = 4096;
const SAMPLE_STEP = 4;
/** Random bytes show about 251 values in a block's sample. No text comes close. */
const NOISE_VALUES = 240;

/** Leaves out what is compressed or random, such as images and weights, where no text can be read. */
export function* withoutNoise(chunk: Uint8Array): Generator<Uint8Array> {
  if (chunk.length < NOISE_VALUES * SAMPLE_STEP) return yield chunk;
  const seen = new Uint8Array(256);
  for (let start = 0; start < chunk.length; start += BLOCK_BYTES) {
    const block = chunk.subarray(start, start + BLOCK_BYTES);
    seen.fill(0);
    for (let at = 0; at < block.length; at += SAMPLE_STEP) seen[block[at] as number] = 1;
    if (seen.reduce((sum, bit) => sum + bit) < NOISE_VALUES) yield block;
  }
}
