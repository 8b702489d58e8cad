/**
 * Finds copies of hidden tests in files of any size: an asset, or a deliverable. Here the secrets are
 * indexed and the files stream past. Both are read as words, so that quotes, separators, letter case and
 * the names of fields make no difference.
 *
 * Training data shares phrases with the tests, so a shared phrase is not enough. A copy is a whole long
 * input or file, a good part of a file of source, or an answer key (see answer-keys.ts).
 */
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { type LayerTest, valueText } from "../../../benchmark-store/test.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { sha256 } from "../../support/digest.js";
import { pacer } from "../../support/turns.js";
import { createAnswerKeys } from "./answer-keys.js";
import { letters, lowerCase, WORD_LENGTH, wordFold } from "./fold.js";
import { withoutNoise } from "./noise.js";
import { createPassageIndex } from "./passages.js";
import { unescape, unquote } from "./readings.js";
import { eachPublicText, eachSecret, type HiddenText, type Secrets } from "./secrets.js";

/** A longer value is known by its end. */
const MAX_VALUE_CHARACTERS = 8000;
/** What one window of the files shares with the next, so that no value is cut in two. */
const OVERLAP_CHARACTERS = 4 * MAX_VALUE_CHARACTERS;
const SOURCE_PASSAGE = 12 * WORD_LENGTH;
/** Source is copied once this many of its passages are found, or half of them. */
const ENOUGH_SOURCE_PASSAGES = 10;
const COMMON_FIELD_NAMES = "id input in question prompt text expected output out answer label target";
/** A value that names something and says nothing, such as a UUID or a file's name, alone or under one key. */
const IDENTIFIER = /^(\{"[^"]*":")?[\w.:/-]{1,80}("\})?\s*$/;
const READINGS = [(text: string) => text, unescape, unquote];

export interface CopyRules {
  /** The letters and digits that a value needs to count by itself. */
  minLetters: number;
  /** Whether an answer or an identifier counts by itself. Harmless data holds them, but honest code does not. */
  anyValue: boolean;
  /** Whether these are all the benchmark's tests, and not some of them. */
  areAllTests: boolean;
}

export interface CopySearch {
  /** Reads one file. Files that are read in a row count as one, so that a folder of short tests is found. */
  read(file: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void>;
  /** The names of the secrets that were found, each with the file that held it. */
  finish(): Map<string, string>;
  /** How many of the secrets have anything to be known by. */
  findable: number;
}

/** One value or file, as passages of which some must be found. */
interface Original {
  name: string;
  /** Less those that are public. */
  passages: number;
  found: number;
}

/** `text` cut to its end, less the word that the cut may have split. */
const endOf = (text: string): string =>
  text.length > MAX_VALUE_CHARACTERS
    ? text.slice(-MAX_VALUE_CHARACTERS).replace(/^[\p{L}\p{N}\p{M}-]*/u, "")
    : text;

async function indexSecrets(secrets: Secrets, { minLetters, anyValue, areAllTests }: CopyRules) {
  const toWords = wordFold(`${COMMON_FIELD_NAMES} ${secrets.fieldNames?.join(" ") ?? ""}`);
  const fold = (text: string): string => toWords(lowerCase(text));
  const index = createPassageIndex<Original>(3 * WORD_LENGTH);
  const originals: Original[] = [];
  const answerKeys = createAnswerKeys(areAllTests);
  const digests = new Map<string, string>();
  const findable = new Set<string>();
  const publicTexts = new Set(secrets.publicTexts);

  function passagesOf({ part, text }: HiddenText): string[] {
    if (part === "id" || text.length < minLetters) return [];
    if (!anyValue && (part === "expected" || IDENTIFIER.test(text))) return [];
    const kept = part === "source" ? text : endOf(text);
    // The names of fields are left out of the words, so they do not count as letters either.
    if (letters(kept.slice(0, 1000).replace(/"\w+":/g, "")).length < minLetters) return [];
    const words = fold(kept);
    if (part !== "source" || words.length < SOURCE_PASSAGE) return words ? [words] : [];
    return Array.from({ length: Math.floor(words.length / SOURCE_PASSAGE) }, (_, n) =>
      words.slice(n * SOURCE_PASSAGE, (n + 1) * SOURCE_PASSAGE),
    );
  }

  function addAnswer(name: string, { id, input, expected }: LayerTest): void {
    if (expected === undefined) return;
    const [question, answer] = [input, expected].map((value) => {
      const text = valueText(value);
      return text === value ? unescape(text) : text;
    }) as [string, string];
    if (publicTexts.has(question) && publicTexts.has(answer)) return; // also a public example
    const keys = { input: fold(endOf(question)), id: fold(id) };
    if (answerKeys.add(name, keys, fold(answer.slice(0, MAX_VALUE_CHARACTERS)))) findable.add(name);
  }

  const pace = pacer();
  for await (const group of eachSecret(secrets)) {
    for (const { name, test, texts, binaries } of group) {
      for (const passages of texts.map(passagesOf).filter(({ length }) => length > 0)) {
        const original = { name, passages: passages.length, found: 0 };
        originals.push(original);
        for (const passage of passages) index.add(passage, original);
      }
      for (const bytes of binaries) if (bytes.length >= minLetters) digests.set(sha256(bytes), name);
      if (test) addAnswer(name, test);
      await pace();
    }
  }
  for await (const text of eachPublicText(secrets))
    index.find(fold(text), (holders) => holders.splice(0).forEach((original) => original.passages--));

  for (const { name, passages } of originals) if (passages > 0) findable.add(name);
  return { fold, index, answerKeys, digests, findable: new Set([...findable, ...digests.values()]).size };
}

/** UTF-16 has a byte order mark. What is neither that nor UTF-8 is read as Western European. */
function encodingOf(start: Uint8Array): string {
  const mark = Buffer.from(start.subarray(0, 2)).toString("hex");
  if (mark === "fffe" || mark === "feff") return mark === "fffe" ? "utf-16le" : "utf-16be";
  const mayBeCut = [0, 1, 2, 3].map((cut) => start.subarray(0, start.length - cut));
  return start.includes(0) || mayBeCut.some(isUtf8) ? "utf-8" : "windows-1252";
}

export async function searchForCopies(secrets: Secrets, rules: CopyRules): Promise<CopySearch> {
  const { fold, index, answerKeys, digests, findable } = await indexSecrets(secrets, rules);
  const copies = new Map<string, string>();
  const pace = pacer();
  /** The text that is waiting to be searched, file by file. */
  let window: { file: string; text: string }[] = [];
  let windowLength = 0;

  function report(name: string, file: string): void {
    if (!copies.has(name)) copies.set(name, file);
  }

  function searchWords(pieces: string[]): void {
    let total = 0;
    const ends = pieces.map(({ length }) => (total += length));
    const fileAt = (at: number): string => window[ends.findIndex((end) => at < end)]?.file as string;
    const words = pieces.join("");
    index.find(words, (holders, start) => {
      for (const original of holders.splice(0)) {
        if (++original.found >= Math.min(original.passages / 2, ENOUGH_SOURCE_PASSAGES))
          report(original.name, fileAt(start));
      }
    });
    answerKeys.find(words, (name, start) => copies.has(name) || report(name, fileAt(start)));
  }

  function searchWindow(): void {
    for (const [number, reading] of READINGS.entries()) {
      const texts = window.map(({ text }) => reading(text));
      if (number === 0 || texts.some((text, at) => text !== window[at]?.text)) searchWords(texts.map(fold));
    }
    let room = OVERLAP_CHARACTERS;
    const last = window.findLastIndex(({ text }) => (room -= text.length) <= 0);
    window = window.slice(Math.max(0, last));
    if (window[0] && room < 0) window[0].text = window[0].text.slice(-room);
    windowLength = 0;
  }

  const read: CopySearch["read"] = async (file, chunks) => {
    const hash = digests.size > 0 ? createHash("sha256") : undefined;
    const piece = { file, text: "" };
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    window.push(piece);
    for await (const chunk of chunks) {
      hash?.update(chunk);
      for (const block of withoutNoise(chunk)) {
        decoder ??= new TextDecoder(encodingOf(block));
        piece.text += decoder.decode(block, { stream: true });
        if ((windowLength += block.length) >= CHUNK_BYTES) searchWindow();
      }
      await pace();
    }
    if (piece.text === "") window.pop();
    const name = hash && digests.get(hash.digest("hex"));
    if (name) report(name, file);
  };

  function finish(): Map<string, string> {
    searchWindow();
    return copies;
  }

  return { read, finish, findable };
}
