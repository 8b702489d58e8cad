import { imageStore, pruneImages } from "../../../server/sandbox/index.js";
import { plural } from "../../../server/support/text.js";
import type { Define } from "../commands.js";
import { numberBetween } from "../options.js";
import { JSON_FLAG, type JsonOption, report } from "../output.js";

export const define: Define = (command) =>
  command
    .command("prune")
    .description("Delete the unpacked images that no project on this machine uses.")
    .option(
      "--older-than-days <days>",
      "keep those that were fetched or used since, as by a runner",
      numberBetween(0),
      0,
    )
    .option(...JSON_FLAG)
    .action(async (options: JsonOption & { olderThanDays: number }) => {
      const pruned = await pruneImages(process.env, options.olderThanDays);
      report(
        options,
        { pruned },
        () => `Deleted ${plural(pruned.length, "image")} from ${imageStore(process.env)}.`,
      );
    });
