import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { stringify } from "yaml";
import type { Declaration } from "../../../../server/protocol/operation.js";
import { truncate } from "../../../../server/support/text.js";
import { type Cell, type JsonOption, progress, report, table } from "../../output.js";
import { describeAmendment } from "./amend.js";
import { describeStandings } from "./standings.js";

type Fields = Record<string, unknown>;

const CELL_CHARACTERS = 60;

const OWN_VIEWS: Record<string, (output: never) => string> = {
  show_standings: describeStandings,
  amend_terms: describeAmendment,
};

/** Prints any operation's output: a stream as it is, a list as a table, the rest as YAML. */
export async function show(
  options: JsonOption,
  { name, columns }: Declaration,
  output: unknown,
): Promise<void> {
  if (output instanceof Readable) return pipeline(output, process.stdout, { end: false });
  const view = OWN_VIEWS[name];
  if (view) return report(options, output as never, view);

  const { next_cursor, ...rest } = output as Fields;
  const [only, ...others] = Object.values(rest);
  report(options, output, () =>
    Array.isArray(only) && others.length === 0 && only.every((item) => typeof item === "object")
      ? tableOf(only, columns)
      : stringify(output, { lineWidth: 0 }).trimEnd(),
  );
  if (typeof next_cursor === "number" && !options.json)
    progress(`There is more: add --cursor ${next_cursor}`);
}

/** These belong to one kind of task, and are left out elsewhere. */
const OPTIONAL_COLUMNS = ["resolved", "score"];

function tableOf(items: Fields[], columns?: string[]): string {
  const filled = columns?.filter(
    (column) => !OPTIONAL_COLUMNS.includes(column) || items.some((item) => item[column] !== undefined),
  );
  return table(items.map((item) => rowOf(item, filled ?? Object.keys(item))));
}

const rowOf = (item: Fields, columns: string[]): Record<string, Cell> =>
  Object.fromEntries(columns.map((column) => [column, cellOf(item[column])]));

function cellOf(value: unknown): Cell {
  if (typeof value === "string") return truncate(value, CELL_CHARACTERS);
  if (typeof value !== "object" || value === null) return value as Cell;
  if ("passed" in value && "total" in value) return `${value.passed as number}/${value.total as number}`;
  return cellOf(JSON.stringify(value));
}
