/** Results go to stdout and progress to stderr. Others' text never gets to drive the terminal. */

import type { Command } from "commander";

export interface JsonOption {
  json?: boolean;
}

export const JSON_FLAG = ["--json", "print the result as JSON"] as const;

/** Adds a subcommand that takes `--json`. */
export const subcommand = (parent: Command, usage: string, summary: string): Command =>
  parent
    .command(usage)
    .description(summary)
    .option(...JSON_FLAG);

const printable = (text: string): string => text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");

export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

export const progress = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

/** Prints a command's result: as JSON under `--json`, else as `describe` puts it. */
export function report<Result>(
  { json }: JsonOption,
  result: Result,
  describe: (result: Result) => string,
): void {
  if (json) process.stdout.write(`${JSON.stringify(result, null, 2)}\n`);
  else print(describe(result));
}

export type Cell = string | number | boolean | null | undefined;

/** Rows as aligned columns, headed by the first row's keys. */
export function table(rows: readonly Record<string, Cell>[], whenEmpty = "None."): string {
  if (!rows[0]) return whenEmpty;
  const columns = Object.keys(rows[0]);
  return aligned([
    columns.map((column) => column.replaceAll("_", " ").toUpperCase()),
    ...rows.map((row) => columns.map((column) => row[column])),
  ]);
}

export function aligned(cells: readonly Cell[][]): string {
  const lines = cells.map((row) => row.map((cell) => String(cell ?? "-").replace(/\s+/g, " ")));
  const widths = (lines[0] ?? []).map((_, at) =>
    lines.reduce((most, line) => Math.max(most, line[at]?.length ?? 0), 0),
  );
  return lines
    .map((line) =>
      line
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
