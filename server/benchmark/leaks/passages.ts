/**
 * The matcher: a set of passages that finds its members in a text in one pass. It keeps 64 bits of hash
 * for each passage, and not its text. A filter on how passages end rules out nearly every position.
 */

/** The filter has 2^22 bits, which is small enough to stay in a core's cache. */
const SLOT_SHIFT = 32 - 22;
const KEY_BASE = 0x01000193;
const CHECK_BASE = 0x2c1b3c6d;

interface Passage<Label> {
  length: number;
  check: number;
  labels: Label[];
}

export interface PassageIndex<Label> {
  add(passage: string, label: Label): void;
  /** Calls `found` for each occurrence. Emptying `labels` in it ends the search for that passage. */
  find(text: string, found: (labels: Label[], start: number, end: number) => void): void;
}

const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> SLOT_SHIFT;

function power(base: number, exponent: number): number {
  let result = 1;
  for (let left = exponent, square = base; left > 0; left >>>= 1, square = Math.imul(square, square)) {
    if (left & 1) result = Math.imul(result, square);
  }
  return result;
}

function hashOf(text: string, base: number, start = 0): number {
  let hash = 0;
  for (let at = start; at < text.length; at++) hash = (Math.imul(hash, base) + text.charCodeAt(at)) | 0;
  return hash;
}

/** The hash of each prefix of `text`, from which that of any stretch follows in constant time. */
function prefixHashes(text: string, base: number, into: Int32Array): Int32Array {
  const hashes = into.length > text.length ? into : new Int32Array(2 * text.length + 1);
  let hash = 0;
  for (let at = 0; at < text.length; at++)
    hashes[at + 1] = hash = (Math.imul(hash, base) + text.charCodeAt(at)) | 0;
  return hashes;
}

const stretchHash = (prefixes: Int32Array, start: number, end: number, shift: number): number =>
  ((prefixes[end] as number) - Math.imul(prefixes[start] as number, shift)) | 0;

/** Where an anchor of `width` characters may end. This is the hot loop, so it stands alone. */
function candidateEnds(
  prefixes: Int32Array,
  length: number,
  width: number,
  shift: number,
  filter: Uint8Array,
): number[] {
  const ends: number[] = [];
  for (let end = width; end <= length; end++) {
    const slot = slotOf(stretchHash(prefixes, end - width, end, shift));
    if ((filter[slot >>> 3] as number) & (1 << (slot & 7))) ends.push(end);
  }
  return ends;
}

/** A passage is looked for wherever its anchor is found: its last `anchorLength` characters, or all of it. */
export function createPassageIndex<Label>(anchorLength: number): PassageIndex<Label> {
  const filter = new Uint8Array(2 ** (32 - SLOT_SHIFT) / 8);
  const anchorLengths = new Set<number>();
  /** The lengths of the passages that are longer than their anchor. */
  const lengthsByAnchor = new Map<number, Set<number>>();
  const passages = new Map<number, Passage<Label>[]>();
  let keys: Int32Array = new Int32Array(0);
  let checks: Int32Array = new Int32Array(0);

  function add(text: string, label: Label): void {
    const { length } = text;
    if (length === 0) return;
    const [key, check] = [hashOf(text, KEY_BASE), hashOf(text, CHECK_BASE)];
    const sameKey = passages.get(key) ?? [];
    const known = sameKey.find((passage) => passage.length === length && passage.check === check);
    if (known) return void known.labels.push(label);
    passages.set(key, sameKey.concat({ length, check, labels: [label] }));

    const anchor = hashOf(text, KEY_BASE, Math.max(0, length - anchorLength));
    const slot = slotOf(anchor);
    filter[slot >>> 3] = (filter[slot >>> 3] as number) | (1 << (slot & 7));
    anchorLengths.add(Math.min(length, anchorLength));
    if (length > anchorLength)
      lengthsByAnchor.set(anchor, (lengthsByAnchor.get(anchor) ?? new Set<number>()).add(length));
  }

  const find: PassageIndex<Label>["find"] = (text, found) => {
    if (passages.size === 0) return;
    keys = prefixHashes(text, KEY_BASE, keys);
    let hasChecks = false;

    function compare(start: number, end: number): void {
      const length = end - start;
      const sameKey = start >= 0 && passages.get(stretchHash(keys, start, end, power(KEY_BASE, length)));
      if (!sameKey) return;
      if (!hasChecks) checks = prefixHashes(text, CHECK_BASE, checks);
      hasChecks = true;
      const check = stretchHash(checks, start, end, power(CHECK_BASE, length));
      const passage = sameKey.find((each) => each.length === length && each.check === check);
      if (passage?.labels.length) found(passage.labels, start, end);
    }

    for (const width of anchorLengths) {
      const shift = power(KEY_BASE, width);
      for (const end of candidateEnds(keys, text.length, width, shift, filter)) {
        compare(end - width, end);
        lengthsByAnchor
          .get(stretchHash(keys, end - width, end, shift))
          ?.forEach((length) => compare(end - length, end));
      }
    }
  };

  return { add, find };
}
