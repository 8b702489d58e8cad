/** Reads a problem package of the Kattis format, in its legacy version or that of 2025-09 and its draft. */
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { z } from "zod";
import { isFolder, isSystemFile, isWithin } from "../../../support/paths.js";
import { readText } from "../../../support/text.js";
import { parseYaml } from "../../../support/yaml.js";
import { cannotImport } from "../source.js";

export const PROBLEM_FILE = "problem.yaml";

const amount = z.number().positive();
const words = z
  .union([z.string(), z.array(z.coerce.string())])
  .nullish()
  .transform((written) => (typeof written === "string" ? written.split(/\s+/).filter(Boolean) : written));

const ProblemFile = z.object({
  problem_format_version: z.string().default("legacy"),
  type: words,
  validation: words,
  validator_flags: words,
  name: z.union([z.string(), z.record(z.string(), z.string())]).nullish(),
  source: z.unknown().optional(),
  author: z.unknown().optional(),
  credits: z.unknown().optional(),
  license: z.string().nullish(),
  constants: z
    .record(z.string(), z.union([z.object({ value: z.coerce.string() }), z.coerce.string()]))
    .nullish(),
  limits: z.preprocess(
    (written) => written ?? {},
    z.object({
      time_limit: amount.optional(),
      time_resolution: amount.default(1),
      time_multiplier: amount.default(5),
      time_multipliers: z.object({ ac_to_time_limit: amount.default(2) }).prefault({}),
      memory: amount.default(2048),
      output: amount.default(8),
    }),
  ),
});

/** The settings of a group of test cases, or of one case. */
const CaseSettings = z.object({ output_validator_flags: words, output_validator_args: words, args: words });

export interface TestCase {
  /** Its path under `data/sample` or `data/secret`, without the ending. */
  name: string;
  input: string;
  answer?: string;
  /** What the output validator is given after its three paths. */
  flags: string[];
}

export interface ProblemPackage {
  dir: string;
  problem: z.output<typeof ProblemFile>;
  isLegacy: boolean;
  isInteractive: boolean;
  isScored: boolean;
  samples: TestCase[];
  secret: TestCase[];
  /** The file or folder of its own output validator. */
  validator?: string;
}

/** What a folder of the package holds, in order. A link may not lead out, or a sample could publish any file. */
export function entriesOf(packageDir: string, folder: string): string[] {
  if (!existsSync(folder)) return [];
  const names = readdirSync(folder).filter((name) => !name.startsWith(".") && !isSystemFile(name));
  const top = realpathSync(packageDir);
  const here = realpathSync(folder);
  for (const path of names.map((name) => join(folder, name))) {
    if (!existsSync(path)) throw cannotImport(`${path} is a link to nothing.`);
    if (!isWithin(top, realpathSync(path))) throw cannotImport(`${path} leads out of the package.`);
    if (isWithin(realpathSync(path), here)) throw cannotImport(`${path} is a link to a folder around it.`);
  }
  return names.sort();
}

export function readPackage(dir: string): ProblemPackage {
  const file = join(dir, PROBLEM_FILE);
  const problem = parseYaml(ProblemFile, readText(file), file);
  const version = problem.problem_format_version;
  const isLegacy = version.startsWith("legacy");
  if (!isLegacy && !/^(2023-07|2025-09)/.test(version))
    throw cannotImport(`Its format is ${version}, and only legacy and 2025-09 are known.`);

  const kinds = [...(problem.type ?? []), ...(problem.validation ?? [])];
  const unsupported = kinds.find((kind) => kind === "multi-pass" || kind === "submit-answer");
  if (unsupported) throw cannotImport(`A ${unsupported} problem cannot be imported.`);
  if (entriesOf(dir, join(dir, "include")).length > 0)
    throw cannotImport(
      "It has code in include/ to be compiled with each solution, which cannot be imported.",
    );

  const isInteractive = kinds.includes("interactive");
  const validator = isLegacy && !kinds.includes("custom") ? undefined : findValidator(dir);
  if (!validator && (isInteractive || kinds.includes("custom")))
    throw cannotImport(`${PROBLEM_FILE} asks for an output validator, but there is none.`);

  const flagsOfAll = flagsIn(join(dir, "data")) ?? [];
  const casesOf = (part: string): TestCase[] =>
    casesIn(dir, join(dir, "data", part), "", flagsOfAll).map((each) => ({
      ...each,
      flags: [...(problem.validator_flags ?? []), ...each.flags].map((flag) => withConstants(flag, problem)),
    }));
  const secret = casesOf("secret");
  if (secret.length === 0) throw cannotImport("It has no test case in data/secret.");
  const isScored = kinds.includes("scoring") || kinds.includes("score");
  return { dir, problem, isLegacy, isInteractive, isScored, samples: casesOf("sample"), secret, validator };
}

/** Fills in each `{{name}}` that the package defines. */
export const withConstants = (text: string, { constants }: ProblemPackage["problem"]): string =>
  text.replace(/\{\{(\w+)(?:\.value)?\}\}/g, (written, name: string) => {
    const constant = constants && Object.hasOwn(constants, name) ? constants[name] : undefined;
    return typeof constant === "object" ? constant.value : (constant ?? written);
  });

function findValidator(dir: string): string | undefined {
  const own = join(dir, "output_validator");
  const folder = existsSync(own) ? own : join(dir, "output_validators");
  const found = entriesOf(dir, folder).map((name) => join(folder, name));
  if (found.length < 2) return found[0];
  if (folder === own) return own;
  throw cannotImport("It has several output validators, and only one can be imported.");
}

function flagsFrom(file: string): string[] | undefined {
  if (!existsSync(file)) return undefined;
  const settings = parseYaml(CaseSettings, readText(file), file);
  if (settings.args?.length)
    throw cannotImport(`${file} gives solutions arguments, which cannot be imported.`);
  return settings.output_validator_args ?? settings.output_validator_flags ?? undefined;
}

const flagsIn = (group: string): string[] | undefined =>
  flagsFrom(join(group, "test_group.yaml")) ?? flagsFrom(join(group, "testdata.yaml"));

function casesIn(packageDir: string, folder: string, group: string, inherited: string[]): TestCase[] {
  const entries = entriesOf(packageDir, folder);
  const flags = flagsIn(folder) ?? inherited;
  return entries.flatMap((entry): TestCase[] => {
    const path = join(folder, entry);
    if (isFolder(path)) {
      if (entry.endsWith(".files"))
        throw cannotImport(`${path} gives solutions files, which cannot be imported.`);
      return casesIn(packageDir, path, posix.join(group, entry), flags);
    }
    if (!entry.endsWith(".in")) return [];
    const stem = path.slice(0, -".in".length);
    const answer = existsSync(`${stem}.ans`) ? `${stem}.ans` : undefined;
    const name = posix.join(group, entry.slice(0, -".in".length));
    return [{ name, input: path, answer, flags: flagsFrom(`${stem}.yaml`) ?? flags }];
  });
}
