/** Results as files, streamed a page at a time. */
import { Readable } from "node:stream";
import { stringify } from "csv-stringify/sync";
import { z } from "zod";
import { resolutionOf } from "../../review/feedback/repository.js";
import { allPages } from "../../support/paging.js";
import { revisionOf } from "../../task/terms.js";
import { type Needing, operation } from "../context.js";
import { keyOf, measurementFields } from "./results.js";

type Row = Record<string, unknown>;

interface Table {
  columns: string[];
  rows: AsyncIterable<Row>;
}

const PAGE_SIZE = 1000;

const SUBMISSION_COLUMNS = [
  ["submission_id", "worker", "status", "verdict", "dry_run"],
  ["tests.passed", "tests.total", "base.passed", "base.total"],
  ["reviewed_by", "benchmark_commit", "deliverable_sha256", "created_at", "finished_at", "note", "resolved"],
  ["score", "score_spread", "revision", "voided"],
].flat();

export const CSV_TYPE = "text/csv; charset=utf-8";

/** Workers write notes and outputs, so no cell may become a formula. A negative number stays a number. */
export const csvLine = (row: unknown[] | Row, columns?: string[]): string =>
  stringify([row], {
    columns,
    escape_formulas: true,
    cast: { boolean: String, number: (value) => ({ value: String(value), escape_formulas: false }) },
  });

const FORMATS = {
  csv: {
    type: CSV_TYPE,
    async *lines({ columns, rows }: Table): AsyncGenerator<string> {
      yield csvLine(columns.map((column) => column.replace(".", "_")));
      for await (const row of rows) yield csvLine(row, columns);
    },
  },
  jsonl: {
    type: "application/jsonl",
    async *lines({ rows }: Table): AsyncGenerator<string> {
      for await (const row of rows) yield `${JSON.stringify(row)}\n`;
    },
  },
};

const Input = z.strictObject({
  id: measurementFields.id.optional().describe("A row for each test of this submission, instead."),
  rejudged: measurementFields.rejudged,
});

type Needs = Needing<"submissions" | "benchmark" | "results" | "reviewer" | "project">;

/** The submissions that were rejudged, with those counts. One that lacks a result for an active test has none. */
async function* rejudgedRows(
  { project, benchmark, results, reviewer }: Needs,
  rows: AsyncIterable<Row>,
): AsyncGenerator<Row> {
  const snapshot = await benchmark.snapshot();
  const { layers, commit } = snapshot;
  for await (const row of rows) {
    const key = keyOf({ id: row.submission_id as string, rejudged: true });
    if (results.outcomes(key).length === 0) continue;
    const summary = await results.summary(key, layers);
    const { tests, base, lacking } = summary;
    const counts = lacking === 0 ? { tests, base } : { tests: null, base: null };
    const score = await reviewer.scoreOf(lacking === 0 ? key : null, snapshot);
    yield {
      ...row,
      ...counts,
      ...(row.resolved !== undefined && {
        must_fix: undefined,
        must_keep: undefined,
        ...(lacking === 0 ? resolutionOf(summary) : { resolved: undefined }),
      }),
      owner_tests: undefined,
      score_spread: undefined,
      ...score,
      benchmark_commit: commit,
      revision: revisionOf(project.terms),
      feedback: undefined,
      topics: undefined,
    };
  }
}

async function tableOf(context: Needs, { id, rejudged }: z.infer<typeof Input>): Promise<Table> {
  const { submissions, benchmark, results } = context;
  if (id === undefined) {
    const rows = submissions.all({});
    return { columns: SUBMISSION_COLUMNS, rows: rejudged ? rejudgedRows(context, rows) : rows };
  }
  submissions.get(id);
  const key = keyOf({ id, rejudged });
  const { layers } = await benchmark.snapshot();
  const { metrics } = await results.summary(key, layers);
  return {
    columns: [
      "layer",
      "id",
      "topic",
      "outcome",
      ...metrics.map(({ name }) => `metrics.${name}`),
      "output",
      ...(context.project.sheet.benchmark.score ? ["answer"] : []),
    ],
    rows: allPages((cursor) => results.list(key, layers, { cursor, limit: PAGE_SIZE })),
  };
}

const exportAs = <const Format extends keyof typeof FORMATS>(format: Format, name: string) =>
  operation({
    name: `export_${format}`,
    summary: `Get results as ${name}: a row for each submission.`,
    access: "owner",
    command: `export ${format}`,
    http: [{ method: "GET", url: `/v1/admin/results.${format}` }],
    produces: FORMATS[format].type,
    needs: ["submissions", "benchmark", "results", "reviewer", "project"],
    input: Input,
    output: z.instanceof(Readable),
    run: async (context, input) =>
      Readable.from(FORMATS[format].lines(await tableOf(context, input)), { objectMode: false }),
  });

export const exportOperations = [exportAs("csv", "CSV"), exportAs("jsonl", "JSON Lines")];
