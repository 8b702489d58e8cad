/** The owner's operations on loops and runs. A run may take hours, so it is started by one and followed by another. */
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { operationsOn } from "../protocol/operation.js";
import { MINUTE_MS, SECOND_MS } from "../support/clock.js";
import { canonicalJson, sha256 } from "../support/digest.js";
import { nextCursor, pageFields, pageList, pageText } from "../support/paging.js";
import { Refusal } from "../support/refusal.js";
import type { Engine } from "./engine/engine.js";
import { newRunId, type RunRequest } from "./engine/start.js";
import { waitingStops } from "./engine/stops.js";
import { BranchRequest, saveBranches } from "./inspect/branch.js";
import { FailureCount, failuresByDay } from "./inspect/cases.js";
import { checkLoop, LoopCheck } from "./inspect/check.js";
import { LoopSummary, summariesOf } from "./inspect/outline.js";
import { RunView, viewOf } from "./inspect/view.js";
import { Fields, OwnerAnswer, type Run, RunId, RunStatus, RunSummary, Stop } from "./records.js";

const operation = operationsOn<{ engine: Engine }>();

const id = z.string().describe("The run's id.");
const loop = z.string().describe("The loop's name.");

/** A review belongs to the queue, and a round to the worker. Only they drive it. */
const hasOwnDriver = (run: Run): boolean => run.subject !== null && run.origin === "live";

/** A resumed run keeps its original arguments, so a request with different ones is refused. */
function requireResumable(run: Run, { args, params, task }: RunRequest): void {
  if (hasOwnDriver(run) || run.origin === "imported") {
    throw new Refusal(
      "wrong_state",
      `Run ${run.id} was not started by hand, so it cannot be resumed by hand.`,
      "A review goes on under `holdout serve`, and a round under `holdout worker run`.",
    );
  }
  const asked = [args ?? run.args, { ...run.params, ...params }, task ? sha256(task) : run.task_sha256];
  if (canonicalJson(asked) === canonicalJson([run.args, run.params, run.task_sha256])) return;
  throw new Refusal(
    "already_exists",
    `Run ${run.id} was started with other arguments, parameters or task.`,
    "Leave them out to resume it, or choose another id.",
  );
}

/** Returns once the run has begun, or throws what kept it from beginning. */
async function begin(engine: Engine, request: RunRequest & { id: string }): Promise<Run> {
  const running = engine.run(request);
  await Promise.race([running, setImmediate()]);
  running.catch((error: unknown) => engine.log.warn({ err: error, run: request.id }, "run interrupted"));
  return engine.journal.get(request.id);
}

const listLoops = operation({
  name: "list_loops",
  summary: "List the project's loops, with their parameters.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/loops" }],
  input: z.object(pageFields),
  output: z.object({ loops: z.array(LoopSummary), next_cursor: nextCursor }),
  run({ engine }, page) {
    const { items, next_cursor } = pageList(summariesOf(engine.library()), page);
    return { loops: items, next_cursor };
  },
});

const check = operation({
  name: "check_loop",
  summary: "Run a loop's script against stub answers, and report its defects.",
  access: "owner",
  http: [{ method: "POST", url: "/v1/admin/loops/:loop/check" }],
  input: z.object({ loop }),
  output: LoopCheck,
  run: ({ engine }, input) => checkLoop(engine.library(), input.loop, { side: engine.side }),
});

const listRuns = operation({
  name: "list_runs",
  summary: "List recorded runs, newest first.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/runs" }],
  input: z.object({
    ...pageFields,
    loop: loop.optional(),
    status: RunStatus.optional().describe("Only runs with this status."),
    subject: z.string().optional().describe("Only runs about this, such as a submission's id."),
  }),
  output: z.object({ runs: z.array(RunSummary), next_cursor: nextCursor }),
  run({ engine }, request) {
    const { items, next_cursor } = engine.journal.list(request);
    return { runs: items, next_cursor };
  },
});

const getRun = operation({
  name: "get_run",
  summary: "Show a run with its steps, costs and open questions.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/runs/:id" }],
  input: z.object({
    id,
    wait_seconds: z.number().min(0).max(50).default(0).describe("Wait this long for it to stop."),
  }),
  output: RunView.extend({ driving: z.boolean().describe("Whether this server is running it now.") }),
  async run({ engine }, input) {
    const stopped = engine.driving(input.id);
    if (stopped)
      await Promise.race([stopped, sleep(input.wait_seconds * SECOND_MS, undefined, { ref: false })]);
    return { ...viewOf(engine.journal, input.id), driving: engine.driving(input.id) !== undefined };
  },
});

const getTranscript = operation({
  name: "get_transcript",
  summary: "Read what a step's processes printed, as JSON lines.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/runs/:id/steps/:step/transcript" }],
  input: z.object({ id, step: z.string().describe("The step's key."), cursor: pageFields.cursor }),
  output: z.object({ text: z.string(), next_cursor: nextCursor }),
  run: ({ engine: { journal } }, input) =>
    pageText(journal.transcript(journal.get(input.id).id, input.step), input.cursor),
});

const startRun = operation({
  name: "start_run",
  summary: "Start a loop, or resume the run with this id.",
  access: "owner",
  http: [{ method: "POST", url: "/v1/admin/runs", status: 202 }],
  input: z.object({
    loop,
    id: RunId.optional().describe("The run's id. By default a new one."),
    args: Fields.optional().describe("The script's arguments."),
    params: Fields.optional().describe("Parameters that differ from the definition's defaults."),
    task: z.string().optional().describe("The task's text, kept with the run."),
    timeout_minutes: z.number().positive().default(1440).describe("For a new run's processes together."),
    retry: z.boolean().optional().describe("Take the failed run `id` up again at the step that failed."),
  }),
  output: RunSummary,
  run({ engine }, { timeout_minutes, ...request }) {
    if (request.retry && !request.id)
      throw new Refusal(
        "bad_input",
        "A retry needs the failed run's id.",
        "Find it with `holdout run list`.",
      );
    const id = request.id ?? newRunId(request.loop);
    const earlier = request.retry ? engine.journal.get(id) : engine.journal.find(id);
    if (earlier) requireResumable(earlier, request);
    return begin(engine, { ...request, id, timeoutMs: timeout_minutes * MINUTE_MS });
  },
});

const listStops = operation({
  name: "list_stops",
  summary: "List the questions that wait for the owner.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/stops" }],
  input: z.object(pageFields),
  output: z.object({ stops: z.array(Stop), next_cursor: nextCursor }),
  run({ engine }, page) {
    const { items, next_cursor } = pageList(waitingStops(engine.journal), page);
    return { stops: items, next_cursor };
  },
});

const answerStop = operation({
  name: "answer_stop",
  summary: "Answer a run's question. The run then goes on.",
  access: "owner",
  http: [{ method: "POST", url: "/v1/admin/runs/:id/answer" }],
  input: OwnerAnswer.extend({
    id,
    digest: z.string().describe("The digest of the question that was read, or its first 12 characters."),
  }),
  output: Stop,
  async run({ engine }, { id, digest, ...answer }) {
    const stop = engine.answer(id, digest, answer);
    const run = engine.journal.get(id);
    if (!hasOwnDriver(run) && !engine.driving(id)) await begin(engine, { id, loop: run.loop });
    return stop;
  },
});

const branch = operation({
  name: "branch_run",
  summary: "Record a branch of a run for each variant. `start_run` runs each by its id.",
  access: "owner",
  http: [{ method: "POST", url: "/v1/admin/runs/:id/branches", status: 201 }],
  input: BranchRequest,
  output: z.object({ runs: z.array(RunSummary) }),
  run: ({ engine }, request) => ({ runs: saveBranches(engine, request) }),
});

const listFailures = operation({
  name: "list_failures",
  summary: "Count failed runs by kind and day.",
  access: "owner",
  http: [{ method: "GET", url: "/v1/admin/failures" }],
  input: z.object({
    loop: loop.optional(),
    days: z.int().min(1).max(3660).default(30).describe("How far back to count."),
  }),
  output: z.object({ failures: z.array(FailureCount) }),
  run: ({ engine }, request) => ({ failures: failuresByDay(engine.journal, request, engine.clock()) }),
});

export const loopOperations = [
  listLoops,
  check,
  listRuns,
  getRun,
  getTranscript,
  startRun,
  listStops,
  answerStop,
  branch,
  listFailures,
];
