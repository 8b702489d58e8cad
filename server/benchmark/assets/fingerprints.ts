/**
 * Finds hidden tests in a stream of bytes, whatever format they were saved in. Both are read as
 * words, so that quotes, separators, letter case and the names of fields make no difference.
 *
 * A test with a long input is known by that input, and one is enough. A short one is known by its
 * input beside its answer. That can occur by chance, so it takes several, close together.
 */
import { type Test, type Value, valueBytes } from "../../../benchmark-store/test.js";
import { createWordReader, type Words, withoutNoise } from "./words.js";

const DISTINCTIVE_BYTES = 32;
const MOST_WORDS = 4096;
const SHORT_TESTS_NEEDED = 10;
const NEARBY_WORDS = 200;
/** A print is looked for wherever its last few words are found. */
const ANCHOR_WORDS = 3;
const FILTER_BITS_PER_ANCHOR = 32;

const COMMON_FIELD_NAMES = "id input in question prompt text expected output out answer label target";

export interface Search {
  /** Takes a stream's chunks, and null at its end. */
  take(chunk: Uint8Array | null): void;
  /** The names of the tests that have been found so far. */
  found: Set<string>;
}

export interface Fingerprints {
  add(name: string, test: Test): void;
  /** With `areAllTests`, a benchmark of only a few short tests is found when all of them are. */
  search(options: { areAllTests: boolean }): Search;
}

export function createFingerprints(fieldNames: string[]): Fingerprints {
  const readWords = createWordReader(`${COMMON_FIELD_NAMES} ${fieldNames.join(" ")}`, MOST_WORDS);
  const anchorSizes = new Set<number>();
  const lengthsByAnchor = new Map<number, number[]>();
  const longPrints = new Map<number, string>();
  const shortPrints = new Map<number, string>();
  let shortTests = 0;
  let hasBinaryTests = false;
  const scratch = readWords(() => {});

  /** Gives whether the print is a new one. */
  function remember(prints: Map<number, string>, name: string, { count, hashOfLast }: Words): boolean {
    const length = Math.min(count, MOST_WORDS);
    if (length === 0 || prints.has(hashOfLast(length))) return false;
    prints.set(hashOfLast(length), name);
    const size = Math.min(length, ANCHOR_WORDS);
    const anchor = scratch.quickHashOfLast(size);
    anchorSizes.add(size);
    const lengths = lengthsByAnchor.get(anchor) ?? [];
    if (!lengths.includes(length)) lengthsByAnchor.set(anchor, lengths.concat(length));
    return true;
  }

  function add(name: string, test: Test): void {
    hasBinaryTests ||= test.files !== undefined || typeof test.input !== "string";
    const long = Object.values(test.files ?? {});
    if (scratch.of(valueBytes(test.input)).bytes >= DISTINCTIVE_BYTES) long.push(...spellings([test.input]));
    for (const bytes of long) remember(longPrints, name, scratch.of(bytes));
    if (long.length > 0) return;

    const pair = test.expected === undefined ? [test.input] : [test.input, test.expected];
    const spelled = [...spellings(pair), ...spellings(pair.toReversed())];
    if (spelled.filter((bytes) => remember(shortPrints, name, scratch.of(bytes))).length > 0) shortTests++;
  }

  function search({ areAllTests }: { areAllTests: boolean }): Search {
    const shortNeeded = areAllTests ? Math.min(SHORT_TESTS_NEEDED, shortTests) : SHORT_TESTS_NEEDED;
    const sizes = [...anchorSizes];
    const mayHave = filterOf(lengthsByAnchor);
    const nearby = new Set<string>();
    let lastShortAt = 0;
    const found = new Set<string>();

    function compare(length: number): void {
      const print = words.hashOfLast(length);
      const long = longPrints.get(print);
      if (long) found.add(long);
      const short = shortPrints.get(print);
      if (!short) return;
      if (words.count - length - lastShortAt > NEARBY_WORDS) nearby.clear();
      lastShortAt = words.count;
      if (nearby.add(short).size === shortNeeded) for (const name of nearby) found.add(name);
      else if (nearby.size > shortNeeded) found.add(short);
    }

    const words = readWords(() => {
      for (const size of sizes) {
        const anchor = words.quickHashOfLast(size);
        if (mayHave(anchor)) lengthsByAnchor.get(anchor)?.forEach(compare);
      }
    });
    function take(chunk: Uint8Array | null): void {
      if (chunk && !hasBinaryTests) for (const part of withoutNoise(chunk)) words.push(part);
      else words.push(chunk);
    }
    return { take, found };
  }

  return { add, search };
}

/** One bit per anchor, in few enough bytes to stay in the cache, spares nearly every look-up. */
function filterOf(anchors: Map<number, unknown>): (anchor: number) => boolean {
  const shift = Math.clz32((anchors.size + 256) * FILTER_BITS_PER_ANCHOR);
  const bits = new Int32Array(2 ** (32 - shift - 5));
  const slotOf = (anchor: number): number => (anchor >>> shift) >>> 5;
  const bitOf = (anchor: number): number => 1 << (anchor >>> shift);
  for (const anchor of anchors.keys())
    bits[slotOf(anchor)] = (bits[slotOf(anchor)] as number) | bitOf(anchor);
  return (anchor) => ((bits[slotOf(anchor)] as number) & bitOf(anchor)) !== 0;
}

/** Values side by side: as they are, as JSON, and as JSON in ASCII. An escape changes the word after it. */
function spellings(values: Value[]): Buffer[] {
  const plain = Buffer.concat(values.flatMap((value) => [valueBytes(value), Buffer.from(" ")]));
  const json = values.join(" ");
  if (!/[\\\u0080-\uffff]/.test(json)) return [plain];
  const ascii = json.replace(
    /[\u0080-\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  const unescaped = json.replace(/\\[nrt]/g, " ");
  return [plain, ...[json, ascii, unescaped].map((text) => Buffer.from(text))];
}
