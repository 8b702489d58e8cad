/** One of the code's objects can answer `startsWith` with a lie. So it is also asked about a random word. */
import { randomInt } from "node:crypto";

const TEXT_CHECKS = new Set<unknown>(["startsWith", "endsWith"]);
const DECOY_LETTERS = 12;

const randomWord = (): string =>
  String.fromCharCode(...Array.from({ length: DECOY_LETTERS }, () => randomInt(97, 123)));

/** The function that it returns must see each operation on a stand-in, with its result. */
export function createLieDetector(request: (operation: string, ...args: unknown[]) => unknown) {
  const methods = new WeakSet<object>();

  return function isLie(operation: string, args: unknown[], result: unknown): boolean {
    const [target, keyOrReceiver, text] = args;
    if (operation === "get" && TEXT_CHECKS.has(keyOrReceiver) && typeof result === "function")
      methods.add(result);
    if (operation !== "apply" || !methods.has(target as object)) return false;
    // With more arguments, the first may be the text that is searched, as in `strings.startsWith(text, prefix)`.
    if (result !== true || typeof text !== "string" || args.length > 3) return false;
    try {
      return request("apply", target, keyOrReceiver, randomWord()) === true;
    } catch {
      return false;
    }
  };
}
