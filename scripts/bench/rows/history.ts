/** Rows about a service that has been up for months. */
import { copyFileSync } from "node:fs";
import { progress, table } from "../../../clients/cli/output.js";
import { openValidator } from "../../../server/app.js";
import type { TestResult } from "../../../server/measure/outcome.js";
import { reviewRunId } from "../../../server/review/runs.js";
import { Published } from "../../../server/submissions/schemas.js";
import { transactional } from "../../../server/support/database.js";
import { allPages } from "../../../server/support/paging.js";
import { taskNameOf } from "../../../server/task/collection.js";
import type { Lab } from "../lab.js";
import { slowestPage, TASK_PAGES } from "../pages.js";
import { percentile, type Row, timed, timesItsTime, underMs } from "../row.js";
import { CAPITALS, serve, startValidator, type Validator, zipOf } from "../validator.js";

const CALLS = 30;
const SOAK_REVIEWS = 1500;

const OWNER_PATHS = [
  ...["", "/submissions", "/submissions?worker=worker", "/submissions/s001", "/layers", "/loops"].map(
    (page) => `/ui${page}`,
  ),
  ...[
    "submissions",
    "submissions?status=tested",
    "submissions/s001",
    "workers",
    "layers",
    "audit",
    "runs",
    "failures",
    "queue",
  ].map((list) => `/v1/admin/${list}`),
  "/metrics",
];
const PATHS = [...OWNER_PATHS, "/v1/submissions", "/v1/submissions/s001", "/v1/requirements"];

/** One real review, recorded again and again through the service's own transitions. */
async function validatorWith(lab: Lab, count: number): Promise<Validator> {
  const first = await startValidator(lab, 20, { budget: count + 1, server: { calls_per_minute: 100_000 } });
  await first.review(await zipOf(lab, CAPITALS.shell));
  await first.stop();

  const { tasks, close } = openValidator({ dir: first.dir, env: {} });
  const { value: task } = await tasks.acquire(taskNameOf(first.dir), "ready");
  const { project, submissions, reservations, results, benchmark, engine } = task;
  const { journal } = engine;
  const real = submissions.get("s001");
  const run = journal.get(reviewRunId("s001"));
  const steps = journal.steps(run.id);
  const { layers } = await benchmark.snapshot();
  const measured: TestResult[] = [];
  for await (const result of allPages((cursor) => results.list("s001", layers, { cursor, limit: 100 }))) {
    measured.push({ ...result, topic: result.topic ?? undefined });
  }

  const fill = transactional(project.db, () => {
    for (let made = 1; made < count; made++) {
      const { submission_id: id } = reservations.accept(
        reservations.reserve(real.worker, {}).uploadToken as string,
        real.deliverable_sha256 as string,
      );
      submissions.start(id);
      results.record(id, measured);
      submissions.finish(id, { status: "published", ...Published.parse(real) });
      journal.saveRun({ ...run, id: reviewRunId(id), subject: id });
      for (const step of steps) journal.saveStep(reviewRunId(id), step);
    }
  });
  journal.durably(fill);
  const second = submissions.get("s002");
  copyFileSync(submissions.zipPath(real), submissions.zipPath(second));
  await close();
  return serve(lab, first);
}

async function timeOf({ url, owner_token, worker_token }: Validator, path: string): Promise<number> {
  const headers = {
    authorization: `Bearer ${OWNER_PATHS.includes(path) ? owner_token : worker_token}`,
  };
  return timed(async () => {
    const response = await fetch(url + path, { headers });
    if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    await response.arrayBuffer();
  });
}

export const historyRows: Row[] = [
  {
    name: "history",
    work: `${CALLS} calls of the page or list that 10,000 submissions slow most`,
    baseline: "the same at 100 submissions",
    target: timesItsTime(2),
    async prepare(lab) {
      const [young, old] = [await validatorWith(lab, 100), await validatorWith(lab, 10_000)];
      const figures = [];
      for (const path of PATHS) {
        const times: [number[], number[]] = [[], []];
        for (let call = 0; call < CALLS; call++) {
          times[0].push(await timeOf(young, path));
          times[1].push(await timeOf(old, path));
        }
        figures.push({ path, at_100: percentile(times[0], 0.5), at_10000: percentile(times[1], 0.5) });
      }
      progress(
        table(
          figures.map(({ path, at_100, at_10000 }) => ({
            path,
            ms_at_100: at_100.toFixed(1),
            ms_at_10000: at_10000.toFixed(1),
          })),
        ),
      );

      const [worst] = figures.toSorted((a, b) => b.at_10000 / b.at_100 - a.at_10000 / a.at_100);
      const trial = (validator: Validator) => () =>
        timed(async () => {
          for (let call = 0; call < CALLS; call++) await timeOf(validator, worst?.path ?? "");
        });
      return { ours: trial(old), baseline: trial(young) };
    },
  },
  {
    name: "dashboard-submissions",
    work: "the slowest dashboard page, with 10,000 submissions",
    target: underMs(200),
    async prepare(lab) {
      const validator = await validatorWith(lab, 10_000);
      const headers = { authorization: `Bearer ${validator.owner_token}` };
      const grant = { method: "POST", headers, body: JSON.stringify({ budget: 1 }) };
      async function ours(): Promise<number> {
        // After a change, the standings are ranked afresh.
        await fetch(`${validator.url}/v1/admin/workers/worker/grant`, grant);
        return slowestPage(validator, TASK_PAGES);
      }
      return { ours };
    },
  },
  {
    name: "soak",
    work: `${SOAK_REVIEWS.toLocaleString("en-US")} reviews of 20 tests, one after another`,
    mostMb: 300,
    rounds: 1,
    async prepare(lab) {
      const validator = await startValidator(lab, 20, {
        benchmark: { interface: "jsonl" },
        server: { calls_per_minute: 100_000 },
      });
      const zip = await zipOf(lab, `sed -E 's/"input":(.*)/"output":\\U\\1/'`);
      async function soak(): Promise<void> {
        for (let done = 1; done <= SOAK_REVIEWS; done++) {
          await validator.review(zip);
          if (done % 250 === 0)
            progress(`after ${done} reviews: ${validator.peakMb().toFixed(0)} MB at most`);
        }
      }
      return { ours: () => timed(soak), peakMb: () => validator.peakMb() };
    },
  },
];
