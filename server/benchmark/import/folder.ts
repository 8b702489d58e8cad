/**
 * The tests of a folder: each input file with its answer. A sub-folder is a topic.
 *
 * An input is never changed in silence. A byte order mark or Windows line ends in every input is how the
 * files were saved, so it is mended. In only some it may be what they test, so the bytes are kept.
 */
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { type Test, textValue, type Value } from "../../../benchmark-store/test.js";
import { unreadable } from "../../support/text.js";
import { BYTES } from "../../task/settings/reading.js";
import { sampleList } from "../sample-list.js";
import { type FilePair, isDocument, pairFiles } from "./folder-layout.js";
import {
  badTest,
  MAX_TEST_BYTES,
  type ReadOptions,
  requireNotUtf16,
  requireRealContent,
  tooLarge,
  wrongEncoding,
} from "./rows.js";

const LAYOUT_HINT =
  "Name each pair NAME.in and NAME.out (or .ans), or NAME and NAME.a, or put them in the folders input/ and output/.";
const KEEP_HINT = "`--encoding bytes` keeps every file as it is";

interface Trait {
  name: string;
  has(text: string): boolean;
  /** Whether the text shows that the files were not all saved with it. */
  lacks(text: string): boolean;
  mend(text: string): string;
}

const BOM: Trait = {
  name: "a byte order mark",
  has: (text) => text.startsWith("\uFEFF"),
  lacks: (text) => text !== "" && !text.startsWith("\uFEFF"),
  mend: (text) => text.replace(/^\uFEFF/, ""),
};

const CRLF: Trait = {
  name: "Windows line ends",
  has: (text) => text.includes("\r\n"),
  lacks: (text) => /(?<!\r)\n/.test(text),
  mend: (text) => text.replaceAll("\r\n", "\n"),
};

export function readBounded(path: string): Buffer {
  try {
    if (statSync(path).size > MAX_TEST_BYTES) throw tooLarge(path);
    const bytes = readFileSync(path);
    requireRealContent(path, bytes);
    return bytes;
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** A file's text with any byte order mark, or its bytes if it is not text. */
function readContent(path: string, encoding: string): string | Buffer {
  const bytes = readBounded(path);
  const isPlain = encoding === BYTES || /^utf-?8$/.test(encoding);
  if (isPlain && isUtf8(bytes)) return bytes.toString();
  if (encoding === BYTES) return bytes;
  // Other data may start with the same two bytes, but then it is not text with a newline or a Latin letter.
  if (bytes.length % 2 === 0 && /\0[\n -~]|[\n -~]\0/.test(bytes.toString("latin1", 2, 6)))
    requireNotUtf16(path, bytes, encoding, ` if all are. ${KEEP_HINT}`);
  if (isPlain) return bytes;
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // Node.js reads windows-1252 as Latin-1, unless it is streaming.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    throw wrongEncoding(path, encoding);
  }
}

export function* folderTests(dir: string, options: ReadOptions): Generator<{ test: Test; where: string }> {
  const { encoding = "utf-8", exact, onNote, onWarning } = options;
  const pairs = listPairs(dir, options);
  const read = (path: string) => readContent(join(dir, path), encoding);
  const inputs = [...pairs.values()].map(({ input }) => input);
  const savedWith = encoding === BYTES ? [] : traitsToMend(dir, inputs, read, options);
  const undecoded = sampleList();

  function valueOf(path: string, content: string | Buffer, traits: Trait[]): Value {
    if (typeof content === "string")
      return textValue(traits.reduce((text, trait) => trait.mend(text), content));
    if (!content.some((byte) => byte < 9) && content.includes(32)) undecoded.add(path);
    return content;
  }

  const topics = new Set<string>();
  for (const [id, { input, expected }] of pairs) {
    const content = read(input);
    const test: Test = { id, input: valueOf(input, content, savedWith), expected: undefined };
    // An editor may have marked any answer. The mark is meant only under `exact`, or beside a marked input.
    const mayKeepMark = exact || encoding === BYTES || (typeof content === "string" && BOM.has(content));
    if (expected)
      test.expected = valueOf(expected, read(expected), mayKeepMark ? savedWith : [BOM, ...savedWith]);
    if (id.includes("/")) topics.add((test.topic = posix.dirname(id)));
    yield { test, where: join(dir, input) };
  }
  if (topics.size > 0)
    onNote?.(`${dir}: feedback may name each sub-folder, as ${sampleList(topics).describe("topic")}.`);
  if (undecoded.count > 0 && encoding !== BYTES) {
    onWarning?.(
      `${dir}: text that is not UTF-8 was kept as bytes in ${undecoded.describe("file")}. To convert it, name its encoding, as in \`--encoding windows-1252\`.`,
    );
  }
}

function listPairs(
  dir: string,
  { onNote, onWarning }: ReadOptions,
): Map<string, FilePair & { input: string }> {
  const { pairs, others } = pairFiles(dir);
  for (const [id, { input, expected }] of pairs) {
    if (!input)
      throw badTest(join(dir, expected as string), `there is no input for it, such as ${id}.in`, LAYOUT_HINT);
  }
  if (pairs.size === 0 && others.length > 0)
    throw badTest(dir, `it holds no tests, only ${sampleList(others).describe("file")}`, LAYOUT_HINT);
  if (others.length > 0) {
    const sorted = [...others.filter((path) => !isDocument(path)), ...others.filter(isDocument)];
    const message = `${dir}: passed over ${sampleList(sorted).describe("file")}.`;
    if (others.every(isDocument)) onNote?.(message);
    else onWarning?.(`${message} ${LAYOUT_HINT}`);
  }
  const ids = [...pairs.keys()];
  if ([/^(data\/)?sample\//, /^(data\/)?secret\//].every((folder) => ids.some((id) => folder.test(id)))) {
    onWarning?.(
      `${dir}: this looks like a Kattis problem package, and its public samples would be hidden tests. \`holdout import kattis\` keeps them public, and takes its validator and limits too.`,
    );
  }
  return pairs as Map<string, FilePair & { input: string }>;
}

/** The traits that every input has. */
function traitsToMend(
  dir: string,
  inputs: string[],
  read: (path: string) => string | Buffer,
  { onNote, onWarning }: ReadOptions,
): Trait[] {
  const surveys = [BOM, CRLF].map((trait) => ({ trait, files: sampleList(), isInAll: true }));
  for (const path of inputs) {
    const content = read(path);
    for (const survey of surveys) {
      if (typeof content === "string" && survey.trait.has(content)) survey.files.add(path);
      if (typeof content !== "string" || survey.trait.lacks(content)) survey.isInAll = false;
    }
  }
  const found = surveys.filter(({ files }) => files.count > 0);
  for (const { trait, files, isInAll } of found) {
    if (isInAll)
      onNote?.(`${dir}: every input was saved with ${trait.name}, so that was mended. ${KEEP_HINT}.`);
    else
      onWarning?.(
        `${dir}: only some inputs have ${trait.name}, so a program is given that as it is in ${files.describe("file")}.`,
      );
  }
  return found.filter(({ isInAll }) => isInAll).map(({ trait }) => trait);
}
