/** Text that someone else wrote, which may be long, or hold characters that cannot be seen. */
import { stripVTControlCharacters } from "node:util";
import type { ComponentChildren, VNode } from "preact";
import { type Value, valueText } from "../../../../benchmark-store/test.js";
import { spellBytes } from "../../../measure/graders/as-graded.js";
import { plural } from "../../../support/text.js";

const LOG_CHARACTERS = 20_000;
const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const codePointOf = (character: string): string =>
  `U+${(character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0")}`;

/** Spells out what would leave no trace, such as a NUL or a byte order mark. */
export const visible = (text: string): string =>
  text.replace(UNSEEN, (character) => (character === "\r" ? "␍" : `⟨${codePointOf(character)}⟩`));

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

export const Pane = ({ name, children }: { name?: string; children: ComponentChildren }): VNode => (
  <div>
    {name && <small class="soft">{name}</small>}
    <pre>
      <code>{children}</code>
    </pre>
  </div>
);

/** What a program wrote for a terminal. */
export const Log = ({ name, text }: { name?: string; text: string }): VNode => (
  <Pane name={name}>{shortened(stripVTControlCharacters(text).replace(/\r\n?/g, "\n"), LOG_CHARACTERS)}</Pane>
);

const PATCH_TONES: Record<string, string> = { "+": "good", "-": "bad", "@": "busy" };

export const Patch = ({ text }: { text: string }): VNode => (
  <Pane>
    {text.split("\n").map((line) => {
      const [shown, tone] = [`${visible(line)}\n`, PATCH_TONES[line.charAt(0)]];
      return tone ? <span class={tone}>{shown}</span> : shown;
    })}
  </Pane>
);
