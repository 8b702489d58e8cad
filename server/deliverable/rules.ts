import { Refusal } from "../support/refusal.js";

/** The part of the sheet's `limits` that a zip must keep to. */
export interface ZipLimits {
  files: number;
  unpacked_mb: number;
}

/** A rule that the deliverable broke. Any other error from this folder is our own fault. */
export const brokenRule = (message: string, hint: string): Refusal => new Refusal("invalid", message, hint);

export const tooManyFiles = ({ files }: ZipLimits): Refusal =>
  brokenRule(
    `The zip holds too many files or folders: limits.files is ${files}.`,
    "Leave out what is not needed to run, such as caches and version history.",
  );

const PREDICTIONS_ENDING = /\.((csv|tsv|jsonl?|ndjson)(\.gz)?|xlsx|parquet|pq)$/i;

/** The ending of a file that may hold predictions, such as `.csv.gz`. */
export const predictionsEnding = (name: string): string | undefined => PREDICTIONS_ENDING.exec(name)?.[0];
