import { resolve } from "node:path";
import { Argument, InvalidArgumentError } from "commander";
import { quote } from "shell-quote";
import { imageSourceOf } from "../../../server/relay/project-sandbox.js";
import { FORMATS } from "../../../server/setup/import/formats.js";
import { type Imported, importTasks } from "../../../server/setup/import/import.js";
import { EXIT } from "../../../server/support/refusal.js";
import { plural } from "../../../server/support/text.js";
import type { Define } from "../commands.js";
import { numberBetween, repeated } from "../options.js";
import { JSON_FLAG, type JsonOption, progress, report } from "../output.js";
import { sheetFields, sheetOptions } from "./init/flags.js";

type Options = JsonOption & {
  since?: string;
  repos?: string;
  images?: boolean;
  limit?: number;
  shared?: boolean;
} & Record<string, unknown>;

/** The flags of `init` that can hold for every task of an import. */
const SHEET_FLAGS = [
  "--framework",
  "--test-command",
  "--setup",
  "--editable",
  "--test-seconds",
  "--memory-mb",
];

export const define: Define = (command) => {
  const sources = Object.entries(FORMATS).map(([name, { source }]) => `${name}: ${source}`);
  command
    .addArgument(new Argument("<format>", "what the source holds").choices(Object.keys(FORMATS)))
    .argument("<source>", sources.join("; "))
    .argument("<dir>", "the collection's folder, new or not")
    .option("--limit <number>", "stop at this many tasks", numberBetween(1))
    .option("--since <when>", "history: only commits after this date or commit")
    .option(
      "--repos <path>",
      "swe-bench: a clone of the repository, or a folder of clones, in place of GitHub",
    )
    .option("--no-images", "swe-bench: install dependencies from the registries, and fetch no image")
    .option(
      "--base <name=image>",
      "harbor: an image to use in place of one that a task names; repeatable",
      addBase,
    )
    .option("--download-host <host>", "harbor: a host that test.sh can reach at init; repeatable", repeated)
    .option("--shared", "allow hidden tests that cannot run apart from the code");
  for (const option of sheetOptions()) if (SHEET_FLAGS.includes(option.long ?? "")) command.addOption(option);
  command.option(...JSON_FLAG).action(async (name: string, source: string, dir: string, options: Options) => {
    const { since, limit, shared } = options;
    const result = await importTasks(await (FORMATS[name] as (typeof FORMATS)[string]).load(), dir, {
      source: resolve(source),
      since,
      repos: options.repos && resolve(options.repos),
      images: options.images,
      limit: limit && Math.floor(limit),
      shared,
      bases: options.base as Record<string, string> | undefined,
      downloadHosts: options.downloadHost as string[] | undefined,
      fields: sheetFields(dir, { ...options, shared: undefined }),
      env: process.env,
      onProgress: progress,
    });
    for (const warning of result.warnings) progress(`Warning: ${warning}`);
    report(options, result, () => describe(result, dir));
    if (result.tasks.length + result.existing.length === 0) process.exitCode = EXIT.no;
  });
};

function addBase(given: string, bases: Record<string, string> = {}): Record<string, string> {
  const [name, image] = given.split(/=(.*)/s);
  if (!name || !image) throw new InvalidArgumentError("Write it like ubuntu:24.04=./my-image.tar.");
  return { ...bases, [name]: imageSourceOf(".", image) };
}

function describe({ tasks, existing, skipped }: Imported, dir: string): string {
  const counts = [
    `Imported ${plural(tasks.length, "task")}.`,
    existing.length > 0 && `Found ${existing.length} there already.`,
    skipped.length > 0 && `Skipped ${skipped.length}; --json gives each reason in full.`,
  ];
  const next = tasks.length + existing.length > 0 ? `\n\nNext: holdout init ${quote([dir])}` : "";
  return counts.filter(Boolean).join(" ") + next;
}
