/** The ways to read a text that may disguise a quotation. Each reading keeps the text's lines apart. */
import { StringDecoder } from "node:string_decoder";

const character = (hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));

/** Undoes the backslash escapes of JSON, program text and Markdown. */
export const unescape = (text: string): string =>
  text.replace(/\\(?:u([\da-f]{4})|([nrt])|(.))/gi, (_all, code?: string, blank?: string, other = "") =>
    code ? character(code) : blank ? " " : other,
  );

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

/** Undoes a block quote, and the escapes of HTML and URLs. */
export const unquote = (line: string): string =>
  line
    .replace(/^[ \t]*> ?/gm, "")
    .replace(/&(?:lt|gt|amp|quot|apos|#39);/g, (entity) => ENTITIES[entity] ?? '"')
    .replace(/%([0-7][\da-f])/gi, (_all, code: string) => character(code));

const ENCODINGS = [
  { encoding: "base64", others: /[^\w+/-]/g, digits: 4, bytes: 3 },
  { encoding: "hex", others: /0x|[^\da-f]/gi, digits: 2, bytes: 1 },
] as const;

/**
 * Decodes the whole text, from each digit that a group could start at. Prose turns into noise that
 * matches nothing, and an encoded passage comes out however it was wrapped or spaced.
 */
function decodings(lines: string[]): string[][] {
  return ENCODINGS.flatMap(({ encoding, others, digits, bytes }) => {
    const kept = lines.map((line) => line.replace(others, ""));
    return Array.from({ length: digits }, (_, skipped) => {
      const decoded = Buffer.from(kept.join("").slice(skipped), encoding);
      const decoder = new StringDecoder();
      let read = -skipped;
      const offset = (): number => Math.max(0, Math.ceil((read * bytes) / digits));
      return kept.map((line) => {
        const start = offset();
        read += line.length;
        return decoder.write(decoded.subarray(start, offset()));
      });
    });
  });
}

export const readingsOf = (lines: string[]): string[][] =>
  [lines, ...decodings(lines)].flatMap((reading) => [reading, reading.map(unescape), reading.map(unquote)]);
