/** Both sides of a comparison are folded, so that case, spacing and quoting make no difference. */

export const lowerCase = (text: string): string => text.normalize("NFKC").toUpperCase().toLowerCase();

/** Keeps the telling characters: all but blanks, invisible marks and quotes. Takes `lowerCase` text. */
export const telling = (text: string): string =>
  text.replace(/[\s\p{Cf}'"`‘’‚“”„«»]+|(?<=\uFFFD)\uFFFD+/gu, "");

/** Keeps letters and digits, which sees through markup and separators. Takes `lowerCase` text. */
export const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, "");
