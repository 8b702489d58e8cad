import { rm } from "node:fs/promises";
import type { FastifyInstance } from "fastify";
import { writeDurably } from "../benchmark-store/durable-file.js";
import type { TaskParts } from "./api/context.js";
import { createServer } from "./api/server.js";
import { openValidator, type Validator, type ValidatorOptions } from "./app.js";
import { logEvents } from "./audit/audit.js";
import { listen } from "./protocol/http.js";
import { createJobs } from "./support/jobs.js";
import { taskNameOf } from "./task/collection.js";
import { secretOf } from "./webhooks/webhooks.js";

export interface ServeOptions extends ValidatorOptions {
  host?: string;
  port?: number;
}

export interface RunningServer {
  /** With the parts of a single project's task. */
  app: Validator & Partial<TaskParts>;
  http: FastifyInstance;
  /** Where it can be reached from this machine. */
  url: string;
  /** Stops at once and loses nothing: a review under way goes on at the next start. */
  close: () => Promise<void>;
}

/**
 * Listens and reviews until closed. A single project is checked first, and refused if it cannot be served.
 * A collection's tasks are checked one by one as they are needed.
 */
export async function serve(options: ServeOptions): Promise<RunningServer> {
  const validator = openValidator(options);
  const { home, log, tasks } = validator;
  const { host = home.sheet.server.host, port = home.sheet.server.port } = options;
  const jobs = createJobs(log);
  let http: FastifyInstance | undefined;

  async function close(): Promise<void> {
    await Promise.all([jobs.stop(), rm(home.serveFile, { force: true }), http?.close()]);
    await validator.close();
  }

  try {
    for (const hook of home.sheet.webhooks) secretOf(hook, options.env);
    const hostJobs = tasks.beginServing();
    const single = home.project && (await tasks.acquire(taskNameOf(home.dir), "ready")).value;

    http = await createServer(validator, host);
    const url = await listen(http, host, port);
    await writeDurably(home.serveFile, `${JSON.stringify({ url })}\n`);
    jobs.start(logEvents(home.audit, log), ...hostJobs);
    return { app: { ...single, ...validator }, http, url, close };
  } catch (error) {
    await close();
    throw error;
  }
}
