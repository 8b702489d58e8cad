/**
 * Each webhook follows the audit log with a cursor of its own, so events arrive in order, at least
 * once, and across restarts. A body is built from a fixed list of fields, all of which the
 * submission's own worker may see.
 */
import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Audit, AuditEvent } from "../audit/audit.js";
import type { Project } from "../project/project.js";
import { type Clock, DAY_MS, MINUTE_MS, SECOND_MS } from "../support/clock.js";
import { sha256 } from "../support/digest.js";
import { messageOf, Refusal } from "../support/refusal.js";
import type { Webhook, WebhookEvent } from "./settings.js";

const EVENT_OF: Record<string, WebhookEvent | undefined> = {
  "submission.published": "published",
  "submission.failed": "failed",
  "benchmark.blocked": "blocked",
  "review.waiting": "waiting_for_owner",
};

const TIMEOUT_MS = 10 * SECOND_MS;
const LONGEST_WAIT_MS = 10 * MINUTE_MS;
const GIVE_UP_AFTER_MS = DAY_MS;

interface Dependencies {
  audit: Audit;
  clock: Clock;
  log: Logger;
  env: NodeJS.ProcessEnv;
  project: Project;
}

/** Refuses at once if a secret is missing. The function it gives delivers until its signal aborts. */
export function prepareWebhook(
  hook: Webhook,
  dependencies: Dependencies,
): (signal: AbortSignal) => Promise<void> {
  const { audit, clock, log, env } = dependencies;
  const { db, sheet } = dependencies.project;
  const host = new URL(hook.url).host; // the rest of a URL may be a secret
  const secret = env[hook.secret_env];
  if (!secret) {
    throw new Refusal(
      "bad_input",
      `The webhook for ${host} is signed with ${hook.secret_env}, which is not set.`,
      `Set ${hook.secret_env} in the server's environment.`,
    );
  }
  const key = sha256(hook.url);
  db.prepare("INSERT OR IGNORE INTO webhook_cursors VALUES (?, ?)").run(key, audit.end());
  const cursor = db
    .prepare<[string], number>("SELECT audit_seq FROM webhook_cursors WHERE url_sha256 = ?")
    .pluck();
  const advance = db.prepare("UPDATE webhook_cursors SET audit_seq = ? WHERE url_sha256 = ?");

  async function post(body: string): Promise<void> {
    const timestamp = String(Math.floor(clock() / SECOND_MS));
    const signature = createHmac("sha256", secret as string)
      .update(`${timestamp}.${body}`)
      .digest("hex");
    const response = await fetch(hook.url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "holdout-timestamp": timestamp,
        "holdout-signature": `sha256=${signature}`,
      },
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
  }

  async function deliver(
    event: WebhookEvent,
    { seq, at, subject, details }: AuditEvent,
    signal: AbortSignal,
  ): Promise<void> {
    const { worker, status, tests, base } = details;
    const submission = event === "blocked" ? {} : { submission_id: subject, worker, status, tests, base };
    const body = JSON.stringify({ id: seq, event, at, project: sheet.name, ...submission });
    for (let waitMs = SECOND_MS / 2; ; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
      try {
        await post(body);
        advance.run(seq, key);
        return;
      } catch (error) {
        const givenUp = clock() - Date.parse(at) > GIVE_UP_AFTER_MS;
        log.warn({ host, event_id: seq, problem: messageOf(error), givenUp }, "webhook not delivered");
        if (givenUp) return;
        await sleep(waitMs, undefined, { signal });
      }
    }
  }

  return async (signal) => {
    for await (const entry of audit.follow(cursor.get(key) as number, signal)) {
      const event = EVENT_OF[entry.type];
      if (event && hook.events.includes(event)) await deliver(event, entry, signal);
    }
  };
}
