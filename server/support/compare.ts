export const OPERATORS = [">=", ">", "<=", "<", "=="] as const;

export const COMPARISONS: Record<(typeof OPERATORS)[number], (value: number, threshold: number) => boolean> =
  {
    ">=": (value, threshold) => value >= threshold,
    ">": (value, threshold) => value > threshold,
    "<=": (value, threshold) => value <= threshold,
    "<": (value, threshold) => value < threshold,
    "==": (value, threshold) => value === threshold,
  };

/** For sorting, best first. A missing score comes last. */
export function compareScores(better: "higher" | "lower", a?: number | null, b?: number | null): number {
  if (typeof a !== "number" || typeof b !== "number")
    return Number(typeof b === "number") - Number(typeof a === "number");
  return Math.sign(better === "higher" ? b - a : a - b);
}
