/** Reads bytes as words, and gives the hash of the last so many of them in constant time. */

export interface Words {
  /** How many words have been read, and the bytes in them. */
  count: number;
  bytes: number;
  /** Null ends the last word. */
  push(chunk: Uint8Array | null): void;
  /** Starts again, and reads all of `text`. */
  of(text: Uint8Array): Words;
  /** 32 bits. */
  quickHashOfLast(this: void, length: number): number;
  /** 52 bits. */
  hashOfLast(this: void, length: number): number;
}

/** Letters in lower case, digits, minus signs, and all that is not ASCII. 0 for what lies between words. */
const FOLDED = Uint8Array.from({ length: 256 }, (_, byte) => {
  const char = String.fromCharCode(byte);
  return byte > 127 ? byte : /[a-z0-9-]/i.test(char) ? char.toLowerCase().charCodeAt(0) : 0;
});
const SPACE = Uint8Array.of(32);

/** A polynomial hash of a sequence, kept for each of its last prefixes. */
function rollingHash(base: number, mostWords: number) {
  const mask = 2 * mostWords - 1;
  const prefixes = new Int32Array(mask + 1);
  const powers = new Int32Array(mostWords + 1).fill(1);
  for (let n = 1; n <= mostWords; n++) powers[n] = Math.imul(powers[n - 1] as number, base);
  return {
    set(count: number, word: number): void {
      prefixes[count & mask] =
        Math.imul(prefixes[(count - 1) & mask] as number, base) + (word ^ (word >>> 15));
    },
    ofLast: (count: number, length: number): number =>
      ((prefixes[count & mask] as number) -
        Math.imul(prefixes[(count - length) & mask] as number, powers[length] as number)) |
      0,
  };
}

/** The words of `skippedText` are passed over. `mostWords` is a power of two. */
export function createWordReader(skippedText: string, mostWords: number): (onWord: () => void) => Words {
  const skipped = new Set<number>();
  const collect = splitter((word) => void skipped.add(word));
  collect(Buffer.from(`${skippedText} `));

  return (onWord) => {
    const [first, second] = [rollingHash(0x01000193, mostWords), rollingHash(0x2c1b3c6d, mostWords)];
    const split = splitter((word, check, bytes) => {
      if (skipped.has(word)) return;
      words.bytes += bytes;
      first.set(++words.count, word);
      second.set(words.count, check);
      onWord();
    });
    const words: Words = {
      count: 0,
      bytes: 0,
      push: (chunk) => split(chunk ?? SPACE),
      of(text) {
        words.count = words.bytes = 0;
        split(text);
        split(SPACE);
        return words;
      },
      quickHashOfLast: (length) => first.ofLast(words.count, length),
      hashOfLast: (length) =>
        first.ofLast(words.count, length) * 2 ** 20 + (second.ofLast(words.count, length) >>> 12),
    };
    return words;
  };
}

/** Calls `onWord` with two unrelated hashes of each word, and its length. A word may span chunks. */
function splitter(onWord: (word: number, check: number, bytes: number) => void): (chunk: Uint8Array) => void {
  let open = { word: 0, check: 0, bytes: 0 };
  return (chunk) => {
    let { word, check, bytes } = open;
    for (let at = 0; at < chunk.length; at++) {
      const byte = FOLDED[chunk[at] as number] as number;
      if (byte) {
        word = Math.imul(word ^ byte, 0x5bd1e995) + 1;
        check = Math.imul(check + byte, 0x7feb352d) ^ (check >>> 13);
        bytes++;
      } else if (bytes) {
        onWord(word | 0, check, bytes);
        word = check = bytes = 0;
      }
    }
    open = { word, check, bytes };
  };
}

const BLOCK_BYTES = 4096;
const SAMPLE_STEP = 4;
/** Random bytes show about 251 values in a block's sample. No text comes close. */
const NOISE_VALUES = 240;

/** Leaves out what is compressed or random, such as images and weights, where no text can be read. */
export function* withoutNoise(chunk: Uint8Array): Generator<Uint8Array> {
  const seen = new Uint8Array(256);
  for (let start = 0; start < chunk.length; start += BLOCK_BYTES) {
    const block = chunk.subarray(start, start + BLOCK_BYTES);
    seen.fill(0);
    for (let at = 0; at < block.length; at += SAMPLE_STEP) seen[block[at] as number] = 1;
    if (seen.reduce((sum, bit) => sum + bit) < NOISE_VALUES) yield block;
  }
}
