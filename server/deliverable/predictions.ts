/** A deliverable may be a file of predictions: a zip whose only file is a table, and that has nothing to run. */
import { createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { pacer } from "../support/turns.js";
import { withArchive } from "./archive.js";
import { layOut, walk } from "./layout.js";
import { predictionsEnding, type ZipLimits } from "./rules.js";
import { isUsageName, parseUsage, requireUsageSize } from "./usage.js";

export interface PredictionsFile {
  name: string;
  /** Where it was unpacked, if that was asked for. */
  path: string;
}

/** Undefined if the zip holds a program. With `stem`, the file is unpacked to that path and its own ending. */
export function findPredictions(
  zip: string,
  limits: ZipLimits,
  stem?: string,
): Promise<PredictionsFile | undefined> {
  const pace = pacer();
  return withArchive(zip, limits, pace, async (archive) => {
    const files = [...walk(await layOut(archive.entries, limits, pace))].flatMap(({ names, item }) =>
      item.kind === "folder" ? [] : [{ name: names.at(-1) as string, entry: item.entry }],
    );
    const usage = files.find(({ name }) => isUsageName(name));
    const [only, ...others] = files.filter((file) => file !== usage);
    const ending = only && others.length === 0 && predictionsEnding(only.name);
    if (!only || !ending) return undefined;
    if (usage) {
      requireUsageSize(usage.entry.bytes);
      if (parseUsage(await buffer(archive.content(usage.entry))).run) return undefined;
    }
    const path = stem ? stem + ending : "";
    if (path) await pipeline(archive.content(only.entry), createWriteStream(path, { mode: 0o600 }));
    return { name: only.name, path };
  });
}
