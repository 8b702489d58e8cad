/** Text that someone else wrote, which may be long, or hold characters that cannot be seen. */
import { stripVTControlCharacters } from "node:util";
import type { ComponentChildren, VNode } from "preact";
import { type Value, valueText } from "../../../../benchmark-store/test.js";
import { plural, truncate } from "../../../support/text.js";

const LOG_CHARACTERS = 20_000;
const EXCERPT_CHARACTERS = 120;
const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const codePointOf = (character: string): string =>
  `U+${(character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0")}`;

/** Spells out what would leave no trace, such as a NUL or a byte order mark. */
export const visible = (text: string): string =>
  text.replace(UNSEEN, (character) => (character === "\r" ? "␍" : `⟨${codePointOf(character)}⟩`));

/** For a text in which each character stands for a byte. */
export const spellBytes = (bytes: string): string =>
  bytes.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);

export const textOf = (value: Value): string =>
  typeof value === "string" ? valueText(value) : spellBytes(value.toString("latin1"));

export const leftOut = (characters: number): VNode => (
  <i class="soft">{` … ${plural(characters, "character")} … `}</i>
);

/** Both ends of a text, `most` characters in all. */
export const shortened = (text: string, most: number): ComponentChildren =>
  text.length <= most
    ? visible(text)
    : [visible(text.slice(0, most / 2)), leftOut(text.length - most), visible(text.slice(-most / 2))];

/** `fromEnd` opens it scrolled to its last line. */
export const Pane = ({
  name,
  fromEnd,
  children,
}: {
  name?: string;
  fromEnd?: boolean;
  children: ComponentChildren;
}): VNode => (
  <div>
    {name && <small class="soft">{name}</small>}
    <pre class={fromEnd ? "from-end" : undefined}>
      <code>{children}</code>
    </pre>
  </div>
);

/** What a program wrote for a terminal. */
export const Log = ({ text, ...pane }: { name?: string; text: string; fromEnd?: boolean }): VNode => (
  <Pane {...pane}>{shortened(stripVTControlCharacters(text).replace(/\r\n?/g, "\n"), LOG_CHARACTERS)}</Pane>
);

/** The start of a value on one line, or the part where `q` is found. */
export function Excerpt({ value, q = "" }: { value?: Value; q?: string }): VNode {
  const text = value === undefined ? "" : textOf(value);
  const found = q ? text.toLowerCase().indexOf(q.toLowerCase()) : 0;
  const start = found + q.length < EXCERPT_CHARACTERS ? 0 : Math.max(0, found - EXCERPT_CHARACTERS / 3);
  return (
    <code class="prose">
      {start > 0 && "…"}
      {visible(truncate(text.slice(start), EXCERPT_CHARACTERS).replaceAll("\n", "↵"))}
    </code>
  );
}

const PATCH_TONES: Record<string, string> = { "+": "good", "-": "bad", "@": "busy" };

export const Patch = ({ text }: { text: string }): VNode => (
  <Pane>
    {text
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => {
        const [shown, tone] = [`${visible(line)}\n`, PATCH_TONES[line.charAt(0)]];
        return tone ? <span class={tone}>{shown}</span> : shown;
      })}
  </Pane>
);
