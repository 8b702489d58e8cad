import { EXIT, Refusal } from "../../../../server/support/refusal.js";
import type { Define } from "../../commands.js";
import { repeated, untilInterrupted } from "../../options.js";
import { progress } from "../../output.js";
import { type StepOptions, stepCommand, takeStep } from "./shared.js";

interface RecordOptions extends StepOptions {
  run?: string;
  artifact?: string[];
  dataset?: string;
  datasetVersion?: string;
  split?: string;
  seed?: string[];
}

const asSeed = (text: string): number | string => (/^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : text);

/** The parser drops the `--`, and with it the difference between the run before it and the command. */
function splitAtDashes(words: string[]): { named?: string; argv: string[] } {
  const dashes = process.argv.indexOf("--");
  const argv = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  const before = words.slice(0, words.length - argv.length);
  if (argv.length > 0 && before.length <= 1) return { named: before[0], argv };
  throw new Refusal("bad_input", "The command goes after `--`.", "holdout research record -- COMMAND");
}

export const defineRecord: Define = (command) => {
  stepCommand(
    command,
    "record",
    "Run the approved experiment, and keep its commit, command, output and artifacts",
  )
    .usage("[options] [run] -- <command...>")
    .argument("<command...>", "after `--`. What it writes to $HOLDOUT_RAW_DIR is kept")
    .option("--run <run>", "the run's id or path (default: the approved one)")
    .option(
      "--artifact <path>",
      "a file or folder that the command writes, to copy into raw/; repeatable",
      repeated,
    )
    .option("--dataset <name>", "for the manifest")
    .option("--dataset-version <version>", "for the manifest")
    .option("--split <name>", "for the manifest")
    .option("--seed <seed>", "for the manifest; repeatable", repeated)
    .action(async (words: string[], options: RecordOptions) => {
      const { named, argv } = splitAtDashes(words);
      const { record } = await import("../../../research/record.js");
      const { run = named, artifact = [], dataset, datasetVersion, split, seed } = options;
      const details = { dataset, dataset_version: datasetVersion, split, seeds: seed?.map(asSeed) };
      const here = { cwd: process.cwd(), env: process.env, echo: process.stderr, signal: untilInterrupted() };
      const { exit_code, missing_artifacts } = await takeStep(options, (research, author) =>
        record(research, { run, author, argv, artifacts: artifact, details, ...here }),
      );

      if (exit_code !== 0)
        progress(`The experiment failed (exit code ${exit_code ?? "none"}). That is its result.`);
      for (const path of missing_artifacts)
        progress(
          `${path} was not written by the command, or could not be copied. It is recorded as missing.`,
        );
      if (exit_code !== 0 || missing_artifacts.length > 0) process.exitCode = EXIT.no;
    });
};
