import { closest } from "fastest-levenshtein";
import type { z } from "zod";
import { Refusal } from "./refusal.js";
import { truncate } from "./text.js";

type Path = readonly PropertyKey[];

export interface ParseOptions {
  /** Where the field at `path` was written, such as `holdout.yaml:7`. */
  locate?: (path: Path) => string;
  hint?: string;
}

const MAX_PROBLEMS = 5;

/** Parses data where it enters. A refusal names each wrong field, and the nearest to an unknown one. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  { locate, hint = "Correct it and try again." }: ParseOptions = {},
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;

  // Parsed again with our wording, which would slow the good path.
  const { issues } = schema.safeParse(value, { error: explain }).error ?? parsed.error;
  const problems = issues.slice(0, MAX_PROBLEMS).map((issue) => {
    const path = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0] ?? ""] : issue.path;
    return [locate?.(path), truncate(path.join("."), 200), issue.message].filter(Boolean).join(": ");
  });
  throw new Refusal("bad_input", problems.join("\n"), hint);
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.input === undefined) return "is required.";
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  return known.length ? `unknown key. ${didYouMean(issue.keys[0] ?? "", known)}` : "unknown key.";
}

export const didYouMean = (typed: string, known: readonly string[]): string =>
  `Did you mean "${closest(typed.slice(0, 100).toLowerCase(), known)}"?`;
