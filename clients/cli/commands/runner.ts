import { existsSync } from "node:fs";
import { Option } from "commander";
import { z } from "zod";
import { KEY_VARIABLE, trustedCipher } from "../../../server/measure/remote/cipher.js";
import type { QueueAddress } from "../../../server/measure/remote/connection.js";
import { parseInput } from "../../../server/support/parse.js";
import { Refusal } from "../../../server/support/refusal.js";
import { isCollection, readCollection } from "../../../server/task/collection.js";
import { layoutOf } from "../../../server/task/layout.js";
import { publicQueueName, QUEUE_FIELDS, trustedQueueName } from "../../../server/task/settings/queue.js";
import { readSheet } from "../../../server/task/sheet-file.js";
import type { Define } from "../commands.js";
import { numberBetween, untilInterrupted } from "../options.js";
import { progress } from "../output.js";

interface Options {
  queue?: string;
  name?: string;
  public?: boolean;
  trusted?: boolean;
  parallel?: number;
  allowDifferences?: boolean;
}

export const define: Define = (command) =>
  command
    .argument("[dir]", "a folder whose holdout.yaml names the queue, if --queue does not", ".")
    .addOption(new Option("--queue <url>", "the validator's queue.url").env("HOLDOUT_QUEUE_URL"))
    .option("--name <name>", "the validator's queue.name, if it has set one")
    .option(
      "--parallel <n>",
      "batches at once; by default, the validator's limits.parallel",
      numberBetween(1),
    )
    .option(
      "--public",
      "take only dry runs, so that their output is never sealed; needs a machine of its own",
    )
    .addOption(
      new Option(
        "--trusted",
        `take only whole measurements, hidden suites included; needs the validator's ${KEY_VARIABLE}`,
      ).conflicts("public"),
    )
    .option("--allow-differences", "take batches even if the runtimes here are not the validator's")
    .action(async (dir: string, options: Options) => {
      const address = addressOf(dir, options);
      const { runRunner } = await import("../../../server/measure/remote/runner.js");
      await runRunner({ ...options, address, env: process.env, say: progress, signal: untilInterrupted() });
    });

function addressOf(dir: string, options: Options): QueueAddress {
  const { sheetFile } = layoutOf(dir);
  const sheet = () => (isCollection(dir) ? readCollection(dir).sheet : readSheet(sheetFile));
  const written = !options.queue && existsSync(sheetFile) ? sheet().queue : undefined;
  const given = { url: options.queue ?? written?.url, name: options.name ?? written?.name };
  const { url, name } = parseInput(z.object(QUEUE_FIELDS), given);
  if (url && options.trusted)
    return { url, name: trustedQueueName(name), cipher: trustedCipher(name, process.env) };
  if (url) return { url, name: options.public ? publicQueueName(name) : name };
  throw new Refusal(
    "bad_input",
    "No queue was named.",
    "Add --queue redis://HOST:6379, the validator's queue.url.",
  );
}
