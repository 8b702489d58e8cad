/** The flags of `init` that write the sheet. */
import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { Option } from "commander";
import { numberBetween, repeated } from "../../options.js";

/** A `path` is typed from the current folder, or else the project's, and written from the sheet's. */
type Kind = "text" | "number" | "path" | "paths" | "names" | "list";

const FLAGS: [flag: string, field: string, kind: Kind, description: string][] = [
  ["--task <file>", "task", "path", "what workers are asked to build"],
  [
    "--tests <path>",
    "benchmark.tests",
    "path",
    "the hidden tests: .jsonl, .json, .csv, .tsv, .gz or a folder",
  ],
  ["--examples <path>", "benchmark.examples", "path", "public tests, in any of the same formats"],
  ["--input-field <name>", "benchmark.fields.input", "names", "the column of inputs; repeat it for several"],
  ["--expected-field <name>", "benchmark.fields.expected", "text", "the column of right answers"],
  ["--id-field <name>", "benchmark.fields.id", "text", "the column that names a test"],
  ["--topic-field <name>", "benchmark.fields.topic", "text", "the column of topics, which feedback may name"],
  [
    "--files-field <name>",
    "benchmark.fields.files",
    "list",
    "a column of paths to images or other files; repeatable",
  ],
  [
    "--interface <name>",
    "benchmark.interface",
    "text",
    "stdio (a process per test) or jsonl (one per batch)",
  ],
  ["--grader <name>", "benchmark.grader", "text", "text, exact, json or number"],
  ["--tolerance <number>", "benchmark.tolerance", "number", "how far numbers may differ"],
  ["--reference <path>", "benchmark.reference", "path", "a right solution, as a folder or zip"],
  ["--source <text>", "benchmark.source", "text", "where the tests came from"],
  ["--revision <text>", "benchmark.revision", "text", "the version of that source"],
  ["--split <text>", "benchmark.split", "text", "the part of that source"],
  ["--name <text>", "name", "text", "the project's name"],
  ["--budget <number>", "budget", "number", "counted submissions per worker"],
  ["--attempts <number>", "attempts", "number", "invalid uploads and derailed reviews per worker"],
  ["--asset <path>", "assets", "paths", "a public file or folder for workers; repeatable"],
  ["--test-seconds <number>", "limits.test_seconds", "number", "the time for one test"],
  ["--memory-mb <number>", "limits.memory_mb", "number", "the memory of one sandbox"],
  ["--loop <name>", "review.loop", "text", "measured-review, or submission-review, which uses Claude Code"],
  ["--host <host>", "server.host", "text", "the address to listen on"],
  ["--port <number>", "server.port", "number", "the port to listen on"],
  ["--public-url <url>", "server.public_url", "text", "the address that workers use, behind a proxy"],
];

export const sheetOptions = (): Option[] =>
  FLAGS.map(([flag, , kind, description]) => {
    const option = new Option(flag, description);
    if (kind === "number") return option.argParser(numberBetween(0));
    return kind === "text" || kind === "path" ? option : option.argParser(repeated);
  });

/** The sheet's fields that the parsed `options` set. */
export function sheetFields(dir: string, options: Record<string, unknown>): Record<string, unknown> {
  const fromSheet = (path: string): string =>
    existsSync(resolve(dir, path)) && !existsSync(path) ? path : relative(resolve(dir), resolve(path)) || ".";
  const fields: Record<string, unknown> = {};
  for (const [flag, field, kind] of FLAGS) {
    const value = options[new Option(flag).attributeName()];
    if (value === undefined) continue;
    const several = [value].flat() as string[];
    if (kind === "path") fields[field] = fromSheet(value as string);
    else if (kind === "paths") fields[field] = several.map(fromSheet);
    else fields[field] = kind === "names" && several.length === 1 ? several[0] : value;
  }
  return fields;
}
