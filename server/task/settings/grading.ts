/** The sheet's settings for the built-in graders. */
import { z } from "zod";
import { section } from "../../support/yaml.js";

export const GRADER_NAMES = ["text", "exact", "json", "number", "tokens", "any_of", "contains"] as const;
export type GraderName = (typeof GRADER_NAMES)[number];

/** Where the owner set none. */
export const DEFAULT_TOLERANCE = 1e-6;

const margin = z.number().min(0);

export const Tolerance = z
  .union(
    [margin, z.strictObject({ absolute: margin.default(0), relative: margin.default(0) })],
    "must be a number from 0 up, or { absolute, relative }.",
  )
  .nullable()
  .default(null)
  .describe(
    "How far numbers may differ, absolute or relative, or `{ absolute, relative }`. By default 1e-6, and only absolute where the expected answer is written as an integer.",
  );
export type Tolerance = z.output<typeof Tolerance>;

export const MatchSettings = section({
  ignore_case: z
    .union([z.boolean(), z.literal("ascii")], "must be true, false or ascii.")
    .default(false)
    .describe("text, tokens, any_of and contains: ignore letter case. `ascii` ignores it in A to Z alone."),
  keep_spacing: z.boolean().default(false).describe("tokens: the white space between them must match too."),
  numbers_as_text: z.boolean().default(false).describe("tokens: use no tolerance, so that 1.0 is not 1."),
}).describe("How a built-in grader compares text.");
export type MatchSettings = z.output<typeof MatchSettings>;
