/** `autoloop.yaml`. It is read once, from the owner's checkout, and a run keeps what it read. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../server/support/clock.js";
import { OPERATORS } from "../../server/support/compare.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { parseYaml } from "../../server/support/yaml.js";

export const SETTINGS_FILE = "autoloop.yaml";

const text = z.string().trim().min(1);

/** YAML reads the command `true` as a boolean. */
const command = z.preprocess((value) => (typeof value === "boolean" ? String(value) : value), text);

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item));

/** Other ways in which people write the words that fields take. */
const SYNONYMS = new Map(
  Object.entries({
    higher: "max maximize maximise higher_is_better",
    lower: "min minimize minimise lower_is_better",
    number: "text plain float",
    ">=": "gte ge",
    ">": "gt",
    "<=": "lte le",
    "<": "lt",
    "==": "eq =",
  }).flatMap(([meant, others]) => others.split(" ").map((other) => [other, meant])),
);

function plainWord(value: unknown): unknown {
  const written = typeof value === "string" ? value.trim().toLowerCase() : "";
  return SYNONYMS.get(written) ?? (written || value);
}

const word = <const Words extends readonly string[]>(words: Words) => z.preprocess(plainWord, z.enum(words));

const pattern = text
  .transform((path) =>
    path
      .replaceAll("\\", "/")
      .replace(/^(!?)\.\/(?=.)/, "$1")
      .replace(/(?<=.)\/+$/, ""),
  )
  .refine(
    (path) => !/^!?\/|(^|[!/])\.\.(\/|$)/.test(path),
    "must be relative to the repository's top, without `..`.",
  );

const UNIT_MS: Record<string, number> = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS };
const TIME_SPAN = /(\d*\.?\d+) ?(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h) ?/g;

const durationMs = z.coerce
  .string()
  .toLowerCase()
  .max(100, { abort: true })
  .refine(
    (given) => given === "0" || (given !== "" && given.replace(TIME_SPAN, "") === ""),
    "must be 0, or a number with its unit, such as 90s, 45m or 1h30m.",
  )
  .transform((given) =>
    [...given.matchAll(TIME_SPAN)].reduce(
      (sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0),
      0,
    ),
  );

const Metric = z.strictObject({
  command: command.describe("An `sh` line that prints the metric."),
  format: word(["json", "number"])
    .nullish()
    .describe("`json`, or `number` for a last line with one number. By default `json` if there is a `path`."),
  direction: word(["higher", "lower"]).describe("Which way is better."),
  path: z.coerce.string().nullish().describe("Where the number is in the JSON, such as `scores.0.f1`."),
  improve_by: z
    .union(
      [z.number().min(0), z.string().regex(/^\d*\.?\d+ ?%$/)],
      "must be a number, or a share such as 2%.",
    )
    .nullish()
    .describe("The least gain on the best value so far, as a number or a percentage. By default any gain."),
  repeat: z
    .boolean()
    .optional()
    .describe(
      "`false` trusts one reading, for a slow metric that never varies. By default a gain is confirmed.",
    ),
});
export type Metric = z.output<typeof Metric>;

export const Settings = z
  .strictObject({
    goal: text.describe("What the agent is to achieve."),
    editable: listOf(pattern)
      .refine((paths) => paths.length > 0, "is required.")
      .describe("Files, folders and globs that an attempt may change. `!` in front takes some out."),
    companion_editable: listOf(pattern).describe(
      "Files that may change as a by-product, such as a lock file.",
    ),
    checks: z
      .preprocess((value) => value ?? "auto", z.union([word(["auto", "none"]), listOf(command)]))
      .transform((checks) => (checks === "none" ? [] : checks))
      .describe("`sh` lines that must all exit 0; `auto` to detect them; or `none`."),
    run: listOf(command).describe(
      "`sh` lines run after the checks. The files that they make are kept as artifacts.",
    ),
    metric: Metric.nullish().describe("Without one, a judge decides."),
    done_when: z
      .strictObject({ operator: word(OPERATORS), value: z.number() })
      .nullish()
      .describe("Stop once the best value of the metric is this good."),
    max_attempts: z.int().min(0).default(10).describe("0 for no limit."),
    time_budget: durationMs
      .prefault("60m")
      .describe("For all attempts together, in s, m or h; 0 for no limit."),
  })
  .refine(({ metric, done_when }) => metric || !done_when, {
    path: ["done_when"],
    message: "needs a `metric`.",
  });

export type Settings = z.output<typeof Settings>;

/** People write `operator: >=`, which YAML would take for the start of a block of text. */
const quoteOperator = (yaml: string): string =>
  yaml.replace(/((?:^ +|[{,] *)operator: +)(>=?)(?=[\s,}])/m, '$1"$2"');

export function readSettings(root: string): Settings {
  const file = join(root, SETTINGS_FILE);
  if (existsSync(file)) return parseYaml(Settings, quoteOperator(readText(file)), SETTINGS_FILE);
  const hint =
    "Write one with a `goal`, the `editable` files, and a `metric` with its `command` and `direction`.";
  throw new Refusal("not_found", `There is no ${SETTINGS_FILE} in ${root}.`, hint);
}
