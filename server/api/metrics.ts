import type { FastifyInstance } from "fastify";
import { collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { countActive } from "../../benchmark-store/layer.js";
import { bearerToken } from "../protocol/http.js";
import { STATUSES } from "../submissions/status.js";
import { freeBytes } from "../support/disk.js";
import { allPages } from "../support/paging.js";
import type { App } from "./context.js";

/** Serves Prometheus metrics to the owner at `/metrics`. Call it before any route is added. */
export function addMetrics(http: FastifyInstance, app: App): void {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  const gauge = (name: string, help: string, read: () => number | Promise<number>): Gauge =>
    new Gauge({
      name: `holdout_${name}`,
      help,
      registers,
      async collect() {
        this.set(await read());
      },
    });
  const gaugeBy = (
    label: string,
    name: string,
    help: string,
    read: () => Promise<[string, number][]>,
  ): Gauge =>
    new Gauge({
      name: `holdout_${name}`,
      help,
      labelNames: [label],
      registers,
      async collect() {
        for (const [value, count] of await read()) this.set({ [label]: value }, count);
      },
    });

  gauge("blocked", "1 while the benchmark does not match its record.", () =>
    Number(app.benchmark.blocked() !== null),
  );
  gauge("queue_paused", "1 while the owner has paused the queue.", () => Number(app.queue.isPaused()));
  gauge("disk_free_bytes", "Free space on the project's disk.", () => freeBytes(app.project.stateDir));
  gauge("benchmark_tests", "Active tests; 0 while blocked.", async () =>
    app.benchmark.blocked() ? 0 : countActive((await app.benchmark.snapshot()).layers),
  );
  gaugeBy("status", "submissions", "Submissions by status.", async () => {
    const counts = app.submissions.countByStatus();
    return STATUSES.map((status) => [status, counts[status] ?? 0]);
  });
  gaugeBy("worker", "budget_remaining", "Each worker's remaining budget.", async () => {
    const remaining: [string, number][] = [];
    for await (const { name } of allPages((cursor) => app.workers.list({ cursor, limit: 1000 }))) {
      remaining.push([name, app.budgets.of(name).remaining]);
    }
    return remaining;
  });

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
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
