import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import { removeUnfinished, writeDurably } from "../benchmark-store/durable-file.js";
import { createServer } from "./api/server.js";
import { openValidator, type Validator, type ValidatorOptions } from "./app.js";
import { listen } from "./protocol/http.js";
import { backoff, MINUTE_MS, SECOND_MS } from "./support/clock.js";
import { prepareWebhook } from "./webhooks/webhooks.js";

export interface ServeOptions extends ValidatorOptions {
  host?: string;
  port?: number;
}

export interface Service {
  app: Validator;
  http: FastifyInstance;
  /** Where it can be reached from this machine. */
  url: string;
  /** Stops at once and loses nothing: a review under way goes on at the next start. */
  close: () => Promise<void>;
}

/** Opens a project, checks that it can be served, and then listens and reviews until closed. */
export async function serve(options: ServeOptions): Promise<Service> {
  const app = await openValidator(options);
  const { project, log, audit } = app;
  const { host = project.sheet.server.host, port = project.sheet.server.port } = options;
  const stopping = new AbortController();
  let background: Promise<void>[] = [];
  let http: FastifyInstance | undefined;

  async function close(): Promise<void> {
    stopping.abort();
    await rm(project.serveFile, { force: true });
    await Promise.all([http?.close(), ...background]);
    await app.close();
  }

  async function logAudit(signal: AbortSignal): Promise<void> {
    for await (const { type, actor, subject, details } of audit.follow(audit.end(), signal)) {
      log.info({ actor, subject, ...details }, type);
    }
  }

  /** A job that meets a full disk or a blocked benchmark must take neither itself nor the service down. */
  async function keepTrying(job: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = stopping;
    for (const waitMs of backoff(SECOND_MS, MINUTE_MS)) {
      if (signal.aborted) return;
      try {
        return await job(signal);
      } catch (error) {
        if (!signal.aborted) log.error({ err: error }, "background job failed");
        await sleep(waitMs, undefined, { signal }).catch(() => {});
      }
    }
  }

  try {
    project.requireSameTerms();
    const webhooks = project.sheet.webhooks.map((hook) => prepareWebhook(hook, { ...app, env: options.env }));
    await removeUnfinished(project.stateDir);
    await Promise.all([app.sandbox.check(), app.reviewer.check(), app.zips.sweep(), project.readTask()]);

    http = await createServer(app, host);
    const url = await listen(http, host, port);
    await writeDurably(project.serveFile, `${JSON.stringify({ url })}\n`);
    background = [logAudit, app.reviewer.recover, app.queue.run, app.optimize, ...webhooks].map(keepTrying);
    return { app, http, url, close };
  } catch (error) {
    await close();
    throw error;
  }
}
