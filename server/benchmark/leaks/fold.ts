/** Both sides of a comparison are folded, so that case, spacing and quoting make no difference. */

export const lowerCase = (text: string): string => text.normalize("NFKC").toUpperCase().toLowerCase();

/** Keeps the telling characters: all but blanks, invisible marks and quotes. Takes `lowerCase` text. */
export const telling = (text: string): string =>
  text.replace(/[\s\p{Cf}'"`‘’‚“”„«»]+|(?<=\uFFFD)\uFFFD+/gu, "");

/** Keeps letters and digits, which sees through markup and separators. Takes `lowerCase` text. */
export const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** How many characters `wordFold` writes for each word. */
export const WORD_LENGTH = 2;

const WORD_CHARACTER = /[\p{L}\p{N}\p{M}\p{Cs}-]/u;
/** For each UTF-16 code unit: 1 within words, 2 between them, or 0 until it is first met. */
const kinds = new Uint8Array(2 ** 16);
const isInWord = (code: number): boolean =>
  (kinds[code] ||= WORD_CHARACTER.test(String.fromCharCode(code)) ? 1 : 2) === 1;

function wordHashes(text: string): number[] {
  const hashes: number[] = [];
  let hash = 0;
  for (let at = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : 0;
    if (isInWord(code)) hash = (Math.imul(hash ^ (hash >>> 15) ^ code, 0x5bd1e995) + 1) | 0;
    else if (hash !== 0) {
      hashes.push(hash);
      hash = 0;
    }
  }
  return hashes;
}

/**
 * Writes each word as its hash, so that a match is always of whole words, whatever separates them.
 * The words of `skippedText` are left out. The fold takes `lowerCase` text.
 */
export function wordFold(skippedText: string): (text: string) => string {
  const skipped = new Set(wordHashes(lowerCase(skippedText)));
  return (text) => {
    const hashes = wordHashes(text);
    const bytes = Buffer.allocUnsafe(4 * hashes.length);
    let end = 0;
    for (const hash of hashes) if (!skipped.has(hash)) end = bytes.writeInt32LE(hash, end);
    return bytes.toString("utf16le", 0, end);
  };
}
