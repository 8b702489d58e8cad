export const OPERATORS = [">=", ">", "<=", "<", "=="] as const;

export const COMPARISONS: Record<(typeof OPERATORS)[number], (value: number, threshold: number) => boolean> =
  {
    ">=": (value, threshold) => value >= threshold,
    ">": (value, threshold) => value > threshold,
    "<=": (value, threshold) => value <= threshold,
    "<": (value, threshold) => value < threshold,
    "==": (value, threshold) => value === threshold,
  };
