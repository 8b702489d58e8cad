/** One worker's results across tasks, in the shape of the report that SWE-bench's harness writes. */
import { z } from "zod";
import type { SubmissionRecord } from "../../submissions/schemas.js";
import { isFinal } from "../../submissions/status.js";
import { sha256 } from "../../support/digest.js";
import { operation, type TaskStore } from "../context.js";
import { readStores } from "../progress.js";

const KINDS = [
  "submitted",
  "completed",
  "incomplete",
  "resolved",
  "unresolved",
  "empty_patch",
  "error",
] as const;
type ReportKind = (typeof KINDS)[number];

async function lastSubmission(
  { submissions }: TaskStore,
  worker: string,
): Promise<SubmissionRecord | undefined> {
  for await (const each of submissions.all({ worker }))
    if (!each.dry_run && isFinal(each.status) && each.status !== "expired") return each;
  return undefined;
}

function kindsOf(submission: SubmissionRecord | undefined): ReportKind[] {
  if (!submission) return ["incomplete"];
  if (submission.deliverable_sha256 === sha256("")) return ["submitted", "empty_patch"];
  if (!submission.verdict) return ["submitted", "error"];
  return ["submitted", "completed", submission.resolved && !submission.voided ? "resolved" : "unresolved"];
}

export const sweBenchReport = operation({
  name: "export_swe_bench",
  summary: "Get one worker's last result on each task, as the report that SWE-bench's harness writes.",
  access: "owner",
  command: "export swe-bench <worker>",
  http: [{ method: "GET", url: "/v1/admin/workers/:worker/swe-bench.json" }],
  needs: ["workers", "catalog", "tasks"],
  input: z.strictObject({ worker: z.string().describe("The worker's name.") }),
  output: z.record(z.string(), z.union([z.int(), z.array(z.string())])),
  async run(context, { worker }) {
    const { name } = context.workers.get(worker);
    const readings = await readStores(context, context.catalog.list(), (store) =>
      lastSubmission(store, name),
    );
    const report: Record<string, number | string[]> = { total_instances: readings.length };
    for (const kind of KINDS) {
      const ids = readings
        .filter(({ value }) => kindsOf(value).includes(kind))
        .map((reading) => reading.name);
      Object.assign(report, { [`${kind}_instances`]: ids.length, [`${kind}_ids`]: ids.sort() });
    }
    return { ...report, schema_version: 2 };
  },
});
