import { readFileSync } from "node:fs";
import { codeOf, messageOf, Refusal } from "./refusal.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** A person's file as text, less its byte order mark. `name` is what a refusal calls it. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    const isUtf16 = /^(fffe|feff)/.test(Buffer.from(bytes.subarray(0, 2)).toString("hex"));
    const problem = `${name} is not UTF-8 text${isUtf16 ? ": it is UTF-16" : ""}.`;
    throw new Refusal("bad_input", problem, "Save it again with the UTF-8 encoding.");
  }
}

export function readText(path: string): string {
  try {
    return decodeText(readFileSync(path), path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

export function unreadable(path: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return codeOf(error) === "ENOENT"
    ? new Refusal("not_found", `${path} does not exist.`, "Check the path.")
    : new Refusal(
        "bad_input",
        `${path} cannot be read: ${messageOf(error)}`,
        "Check the path and its permissions.",
      );
}

/** The first use of a locale takes several milliseconds, which a small count need not. */
export const plural = (count: number, noun: string): string =>
  `${count < 1000 ? count : count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

export const truncate = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** Someone else's text, safe to put in a sentence. */
export const quoted = (text: string): string => JSON.stringify(truncate(text, 200));

export const lastLine = (output: string): string => output.trim().split("\n").at(-1)?.trim() ?? "";

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 3 : 2)}`;

export const seconds = (ms: number): string =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

export const paragraphs = (...texts: (string | false | null | undefined)[]): string =>
  texts.filter(Boolean).join("\n\n");
