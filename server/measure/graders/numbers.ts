import { compareNumber } from "lossless-json";
import { isDecimal } from "../../benchmark/fitness.js";
import { DEFAULT_TOLERANCE, type Tolerance } from "../../task/settings/grading.js";

const INTEGER = /^[+-]?\d+$/;

function allowedGap(expected: string, size: number, tolerance: Tolerance): number {
  // An integer is a count or an id, where 4000001 is not 4000000.
  if (tolerance === null) return DEFAULT_TOLERANCE * (INTEGER.test(expected) ? 1 : Math.max(1, size));
  if (typeof tolerance === "number") return tolerance * Math.max(1, size);
  return Math.max(tolerance.absolute, tolerance.relative * size);
}

export function sameNumber(output: string, expected: string, tolerance: Tolerance): boolean {
  if (!isDecimal(output) || !isDecimal(expected)) return false;
  const [got, wanted] = [Number(output), Number(expected)];
  const size = Math.abs(wanted);
  const gap = size === Infinity ? 0 : allowedGap(expected, size, tolerance);
  // Beyond what a double can tell apart, the digits decide.
  if (got === wanted && (gap < Number.EPSILON || (gap < 1 && size > Number.MAX_SAFE_INTEGER)))
    return compareNumber(plainDecimal(output), plainDecimal(expected)) === 0;
  return Math.abs(got - wanted) <= gap;
}

const plainDecimal = (decimal: string): string => decimal.replace(/^\+?(-?)/, "$10");
