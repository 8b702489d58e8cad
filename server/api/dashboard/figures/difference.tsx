/** Two texts with what differs marked. However long they are, the first difference is in view. */
import { type Change, diffWordsWithSpace } from "diff";
import type { ComponentChildren } from "preact";
import { codePointOf, leftOut, shortened, spellBytes, visible } from "./text.js";

/** Past this many edits, two texts are simply shown as all different. That bounds the time. */
const MAX_EDITS = 100;
/** How much of each is compared, from the first difference on. */
const COMPARED_CHARACTERS = 4000;
const CONTEXT_CHARACTERS = 100;
/** The rest of a word, and of a character that takes two units. */
const WORD_END = /^[\udc00-\udfff]?[\p{L}\p{N}]{0,20}/u;
const WORD_START = /[\p{L}\p{N}]{0,20}[\ud800-\udbff]?$/u;

type Piece = Pick<Change, "value"> & Partial<Change>;

export interface Marked {
  expected: ComponentChildren;
  actual: ComponentChildren;
  /** A sentence on where they first differ. */
  where: string;
}

/** Undefined if they are the same. */
export function markDifference(expected: string, actual: string, isBytes = false): Marked | undefined {
  if (expected === actual) return undefined;
  const shorter = Math.min(expected.length, actual.length);
  let [first, same] = [0, 0];
  while (first < shorter && expected[first] === actual[first]) first++;
  while (first + same < shorter && expected.at(-1 - same) === actual.at(-1 - same)) same++;
  if (/[\ud800-\udbff]/.test(expected.charAt(first - 1))) first--;

  const head = expected.slice(0, first);
  const start = first - (WORD_START.exec(head.slice(-21))?.[0].length ?? 0);
  const tail = expected.slice(expected.length - same).replace(WORD_END, "");
  const [wanted, got] = [expected, actual].map((text) => text.slice(start, text.length - tail.length)) as [
    string,
    string,
  ];
  const isCut = Math.max(wanted.length, got.length) > COMPARED_CHARACTERS;
  const pieces = piecesOf(wanted.slice(0, COMPARED_CHARACTERS), got.slice(0, COMPARED_CHARACTERS), isCut);

  const spell = (text: string): string => (isBytes ? spellBytes(text) : text);
  function side(whole: string, Mark: "ins" | "del", other: "added" | "removed"): ComponentChildren {
    const own = pieces.filter((piece) => !piece[other]);
    const end = own.reduce((sum, { value }) => sum + value.length, start);
    const after = isCut ? "" : tail.slice(0, CONTEXT_CHARACTERS);
    const rest = whole.length - end - after.length;
    return [
      start > CONTEXT_CHARACTERS && leftOut(start - CONTEXT_CHARACTERS),
      visible(spell(head.slice(Math.max(0, start - CONTEXT_CHARACTERS), start))),
      own.map(({ value, added, removed }) =>
        added || removed ? (
          <Mark>{drawn(spell(value))}</Mark>
        ) : (
          shortened(spell(value), 2 * CONTEXT_CHARACTERS)
        ),
      ),
      visible(spell(after)),
      rest > 0 && leftOut(rest),
    ];
  }
  const place = `line ${head.split("\n").length}, column ${first - head.lastIndexOf("\n")}`;
  return {
    expected: side(expected, "ins", "added"),
    actual: side(actual, "del", "removed"),
    where: `They first differ at ${place}: expected ${characterAt(expected, first, isBytes)}, found ${characterAt(actual, first, isBytes)}.`,
  };
}

function piecesOf(expected: string, actual: string, isCut: boolean): Piece[] {
  const pieces: Piece[] = diffWordsWithSpace(expected, actual, { maxEditLength: MAX_EDITS }) ?? [
    { removed: true, value: expected },
    { added: true, value: actual },
  ];
  // What follows the last common piece may differ only because both were cut there.
  const common = pieces.slice(0, pieces.findLastIndex(({ added, removed }) => !added && !removed) + 1);
  return isCut && common.length > 1 ? common : pieces;
}

/** Spaces and line ends are drawn where they are the difference. */
const drawn = (text: string): string =>
  text.trim()
    ? visible(text)
    : visible(text).replaceAll(" ", "·").replaceAll("\t", "→").replaceAll("\n", "↵\n");

const NAMES: Record<string, string> = { " ": "a space", "\t": "a tab", "\n": "a line end" };

/** Beyond ASCII it has its code point, since different characters can look alike. */
function characterAt(text: string, at: number, isBytes: boolean): string {
  const [character] = text.slice(at, at + 2);
  if (character === undefined) return "the end";
  if (/[!-~]/.test(character)) return `“${character}”`;
  if (isBytes && character > "\x7f") return `the byte ${spellBytes(character)}`;
  if (/[\p{C}\p{Z}]/u.test(character)) return NAMES[character] ?? codePointOf(character);
  return `“${character}” (${codePointOf(character)})`;
}
