/** Expected and given answers, as a score reads them. */
import { type Value, valueText } from "../../benchmark-store/test.js";
import { isDecimal } from "./fitness.js";

/** Undefined unless it is one finite number. */
export function numberIn(value: Value): number | undefined {
  const text = valueText(value).trim();
  return isDecimal(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** A class's name. Tools write the same class as 1 or 1.0, and as true or True. */
export const classOf = (text: string): string =>
  text
    .trim()
    .replace(/^(-?\d+)\.0+$/, "$1")
    .replace(/^(true|false)$/i, (word) => word.toLowerCase());

/** 1 for the positive class and 0 for another. Undefined if only `positive` could say, and it is not set. */
export function binaryClass(expected: Value, positive: string | number | boolean | null): number | undefined {
  const name = classOf(valueText(expected));
  if (positive !== null) return Number(name === classOf(String(positive)));
  if (/^(\+?1|true|yes)$/i.test(name)) return 1;
  return /^(0|-1|false|no)$/i.test(name) ? 0 : undefined;
}
