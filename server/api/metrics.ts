import type { FastifyInstance } from "fastify";
import { collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { countActive } from "../../benchmark-store/layer.js";
import { bearerToken } from "../protocol/http.js";
import { STATUSES } from "../submissions/status.js";
import { freeBytes } from "../support/disk.js";
import { withLease } from "../support/leases.js";
import { allPages } from "../support/paging.js";
import { taskNameOf } from "../task/collection.js";
import type { TaskStore, ValidatorParts } from "./context.js";
import { readStoresCached, stateOf, TASK_STATES } from "./progress.js";

/** Of a single project, unless it is blocked. Counting them in a collection would open every task. */
const activeTests = async ({ home, tasks }: ValidatorParts): Promise<number | undefined> =>
  home.project &&
  withLease(tasks.acquire(taskNameOf(home.dir), "open"), async ({ benchmark }) =>
    benchmark.blocked() ? undefined : countActive((await benchmark.snapshot()).layers),
  );

/** Serves Prometheus metrics to the owner at `/metrics`. Call it before any route is added. */
export function addMetrics(http: FastifyInstance, app: ValidatorParts): void {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `holdout_${name}`, help, labelNames, registers });
  const byTask = app.home.collection ? ["task"] : [];
  const gauges = {
    blocked: gauge("blocked", "1 while the benchmark does not match its record.", ...byTask),
    paused: gauge("queue_paused", "1 while the owner has paused the queue."),
    disk: gauge("disk_free_bytes", "Free space on the project's disk."),
    submissions: gauge("submissions", "Submissions by status.", "status"),
    remaining: gauge("budget_remaining", "Each worker's remaining budget.", "worker"),
    ...(app.home.collection
      ? { tasks: gauge("tasks", "Tasks by state.", "state") }
      : { tests: gauge("benchmark_tests", "Active tests; 0 while blocked.") }),
  };

  /** Budgets and submissions are summed over a collection's tasks, so that the series do not multiply. */
  async function collect(): Promise<void> {
    const names: string[] = [];
    for await (const { name } of allPages((cursor) => app.workers.list({ cursor, limit: 1000 })))
      names.push(name);
    const read = (store: TaskStore) => ({
      state: stateOf(store),
      counts: store.submissions.countByStatus(),
      budgets: names.map((name) =>
        app.order.mayUse({ kind: "worker", name }, store.taskName) ? store.budgets.of(name) : undefined,
      ),
    });
    const readings = await readStoresCached(app, app.catalog.list(), read, {
      key: `metrics ${names.length}`,
      keeps: ({ budgets }) => budgets.every((budget) => !budget?.refills_daily || budget.counted === 0),
    });
    const tests = await activeTests(app);
    const sum = (
      read: (value: NonNullable<(typeof readings)[number]["value"]>) => number | undefined,
    ): number => readings.reduce((total, { value }) => total + ((value && read(value)) ?? 0), 0);

    for (const one of Object.values(gauges)) one.reset();
    gauges.paused.set(Number(app.scheduler.isPaused()));
    gauges.disk.set(freeBytes(app.home.stateDir));
    for (const status of STATUSES)
      gauges.submissions.set(
        { status },
        sum(({ counts }) => counts[status]),
      );
    for (const [at, worker] of names.entries())
      gauges.remaining.set(
        { worker },
        sum(({ budgets }) => budgets[at]?.remaining),
      );
    if ("tests" in gauges) {
      gauges.tests.set(tests ?? 0);
      gauges.blocked.set(Number(tests === undefined));
      return;
    }
    for (const state of TASK_STATES) gauges.tasks.set({ state }, 0);
    for (const { name, value: { state } = { state: "broken" } } of readings) {
      gauges.tasks.inc({ state });
      gauges.blocked.set({ task: name }, Number(state === "blocked"));
    }
  }

  const requests = new Histogram({
    name: "holdout_http_request_seconds",
    help: "Time to answer, by route pattern and status.",
    labelNames: ["route", "status"],
    buckets: [0.001, 0.01, 0.05, 0.25, 1, 10, 60],
    registers,
  });
  http.addHook("onResponse", (request, reply, done) => {
    requests.observe(
      { route: request.routeOptions.url ?? "unknown", status: reply.statusCode },
      reply.elapsedTime / 1000,
    );
    done();
  });

  http.get("/metrics", async (request, reply) => {
    await app.access.admit("owner", bearerToken(request), request.ip);
    await collect();
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
