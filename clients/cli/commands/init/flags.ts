/** The flags of `init` that write the sheet. */

import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { Option } from "commander";
import { parse } from "shell-quote";
import { numberBetween, repeated } from "../../options.js";

/** A `path` is typed from the current folder, or else the project's, and written from the sheet's. */
type Kind =
  | "text"
  | "number"
  | "path"
  | "path-or-share"
  | "paths"
  | "names"
  | "list"
  | "words"
  | "switch"
  | "image"
  | "yes-no";

type Flag = [flag: string, field: string, kind: Kind, description: string];

/** By the heading that they have in the help. */
const FLAGS: Record<string, Flag[]> = {
  "What the task is:": [
    ["--task <file>", "task", "path", "what workers are asked to build"],
    ["--repo <path>", "benchmark.tests", "path", "a git checkout, or one package's folder in it"],
    ["--fix <rev>", "benchmark.repository.fix", "text", "the commit with the fix and its tests"],
    [
      "--tests <path>",
      "benchmark.tests",
      "path",
      "in place of --repo, a file of hidden tests: .jsonl, .json, .csv, .tsv, .gz, .xlsx, .parquet or a folder",
    ],
  ],
  "For a repository:": [
    [
      "--start <rev>",
      "benchmark.repository.start",
      "text",
      "the commit to start from: by default the fix's parent, or HEAD",
    ],
    [
      "--hidden <path>",
      "benchmark.repository.hidden",
      "path",
      "in place of --fix: tests that were written first",
    ],
    [
      "--shared",
      "benchmark.repository.shared",
      "switch",
      "allow hidden tests that cannot run apart from the code",
    ],
    [
      "--framework <name>",
      "benchmark.repository.framework",
      "text",
      "the repository's test framework, if it is not found",
    ],
    ["--test-command <line>", "benchmark.repository.command", "words", "the command that runs its tests"],
    ["--setup <line>", "benchmark.repository.setup", "text", "the sh line that installs its dependencies"],
    [
      "--editable <glob>",
      "benchmark.repository.editable",
      "list",
      "what a deliverable may change; repeatable",
    ],
  ],
  "For a file of tests:": [
    ["--examples <path>", "benchmark.examples", "path", "public tests, in any of the same formats"],
    ["--reference <path>", "benchmark.reference", "path", "a right solution, as a folder or zip"],
    [
      "--input-field <name>",
      "benchmark.fields.input",
      "names",
      "the column of inputs, by name or number; repeat it for several",
    ],
    ["--expected-field <name>", "benchmark.fields.expected", "text", "the column of right answers"],
    ["--id-field <name>", "benchmark.fields.id", "text", "the column that names a test"],
    [
      "--topic-field <name>",
      "benchmark.fields.topic",
      "text",
      "the column of topics, which feedback may name",
    ],
    [
      "--files-field <name>",
      "benchmark.fields.files",
      "list",
      "a column of paths to images or other files; repeatable",
    ],
    [
      "--encoding <name>",
      "benchmark.encoding",
      "text",
      "if not UTF-8: utf-16le, windows-1252, bytes and so on",
    ],
    ["--tests-key <name>", "benchmark.key", "text", "the JSON key or the worksheet that holds the tests"],
    [
      "--header <yes|no>",
      "benchmark.header",
      "yes-no",
      "whether a table with columns by number has a header",
    ],
    ["--quotes <yes|no>", "benchmark.quotes", "yes-no", "whether quotes enclose a table's cells"],
    [
      "--interface <name>",
      "benchmark.interface",
      "text",
      "stdio (a process per test) or jsonl (one per batch)",
    ],
    ["--grader <name>", "benchmark.grader", "text", "text, exact, json, number, tokens, any_of or contains"],
    ["--tolerance <number>", "benchmark.tolerance", "number", "how far numbers may differ"],
  ],
  "For a score:": [
    [
      "--score <measure>",
      "benchmark.score.of",
      "text",
      "auc, log_loss, rmse, mae, macro_f1, mean, geomean or speedup",
    ],
    [
      "--score-digits <number>",
      "benchmark.score.digits",
      "number",
      "the significant digits that are published",
    ],
    [
      "--positive <class>",
      "benchmark.score.positive",
      "text",
      "for auc and log_loss, unless it is 1, true or yes",
    ],
    ["--repeats <number>", "benchmark.score.repeats", "number", "for speedup: how often each test is timed"],
    [
      "--inputs <hidden|public>",
      "benchmark.inputs",
      "text",
      "with public, workers may hand in a file of predictions",
    ],
  ],
  "For a contest:": [
    [
      "--private <path|share>",
      "benchmark.private",
      "path-or-share",
      "tests kept for the final: a file, or a share of --tests such as 0.5",
    ],
    ["--closes-at <time>", "closes_at", "text", "the deadline, such as 2030-06-30T23:59:00Z"],
  ],
  "For any task:": [
    ["--name <text>", "name", "text", "the project's name"],
    ["--budget <number>", "budget", "number", "counted submissions per worker"],
    ["--attempts <number>", "attempts", "number", "invalid uploads and derailed reviews per worker"],
    ["--asset <path>", "assets", "paths", "a public file or folder for workers; repeatable"],
    ["--test-seconds <number>", "limits.test_seconds", "number", "the time for one test"],
    ["--memory-mb <number>", "limits.memory_mb", "number", "the memory of one sandbox"],
    [
      "--image <image>",
      "runtime.image",
      "image",
      "the sandbox's root: an OCI layout, a docker save archive or a registry reference",
    ],
    ["--loop <name>", "review.loop", "text", "measured-review, or submission-review, which uses Claude Code"],
    ["--source <text>", "benchmark.source", "text", "where the tests came from"],
    ["--revision <text>", "benchmark.revision", "text", "the version of that source"],
    ["--split <text>", "benchmark.split", "text", "the part of that source"],
    ["--host <host>", "server.host", "text", "the address to listen on"],
    ["--port <number>", "server.port", "number", "the port to listen on"],
    ["--public-url <url>", "server.public_url", "text", "the address that workers use, behind a proxy"],
  ],
};

export const sheetOptions = (): Option[] =>
  Object.entries(FLAGS).flatMap(([heading, flags]) => flags.map((flag) => optionOf(flag).helpGroup(heading)));

function optionOf([flag, , kind, description]: Flag): Option {
  const option = new Option(flag, description);
  if (kind === "yes-no") return option.choices(["yes", "no"]);
  if (kind === "number") return option.argParser(numberBetween(0));
  return ["paths", "names", "list"].includes(kind) ? option.argParser(repeated) : option;
}

/** The sheet's fields that the parsed `options` set. */
export function sheetFields(dir: string, options: Record<string, unknown>): Record<string, unknown> {
  const fromSheet = (path: string): string =>
    existsSync(resolve(dir, path)) && !existsSync(path) ? path : relative(resolve(dir), resolve(path)) || ".";
  const fields: Record<string, unknown> = {};
  for (const [flag, field, kind] of Object.values(FLAGS).flat()) {
    const value = options[new Option(flag).attributeName()];
    if (value === undefined) continue;
    const several = [value].flat() as string[];
    if (kind === "path" || (kind === "image" && existsSync(value as string)))
      fields[field] = fromSheet(value as string);
    else if (kind === "path-or-share")
      fields[field] = Number.isNaN(Number(value)) ? fromSheet(value as string) : Number(value);
    else if (kind === "yes-no") fields[field] = value === "yes";
    else if (kind === "words") fields[field] = wordsOf(value as string);
    else if (kind === "paths") fields[field] = several.map(fromSheet);
    else fields[field] = kind === "names" && several.length === 1 ? several[0] : value;
  }
  // A start that an earlier try wrote to the sheet belongs to that try's fix.
  if (options.repo)
    fields["benchmark.repository.start"] ??= options.fix ? `${options.fix as string}^` : "HEAD";
  return fields;
}

/** A line that needs a shell gets one. */
function wordsOf(line: string): string[] {
  const words = parse(line);
  return line.includes("$") || words.some((word) => typeof word !== "string")
    ? ["sh", "-c", line]
    : (words as string[]);
}
