/**
 * Each webhook follows the audit log with a cursor of its own, so events arrive in order, at least
 * once, and across restarts. A body is built from a fixed list of fields, none of which
 * tells anything of a test.
 */
import { createHmac } from "node:crypto";
import { unescape } from "node:querystring";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Audit, AuditEvent } from "../audit/audit.js";
import { backoff, type Clock, DAY_MS, MINUTE_MS, SECOND_MS } from "../support/clock.js";
import { sha256 } from "../support/digest.js";
import { codeOf, messageOf, Refusal } from "../support/refusal.js";
import { taskNameOf } from "../task/collection.js";
import type { Project } from "../task/project.js";
import type { Webhook, WebhookEvent } from "../task/settings/webhooks.js";

const EVENT_OF: Record<string, WebhookEvent | undefined> = {
  "submission.published": "published",
  "submission.failed": "failed",
  "benchmark.blocked": "blocked",
  "review.waiting": "waiting_for_owner",
  "dispute.raised": "disputed",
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
  /** The name of the collection that the project is a task of. */
  collection?: string;
}

export function secretOf({ url, secret_env }: Webhook, env: NodeJS.ProcessEnv): string {
  const secret = env[secret_env];
  if (secret) return secret;
  throw new Refusal(
    "bad_input",
    `The webhook for ${new URL(url).host} is signed with ${secret_env}, which is not set.`,
    `Set ${secret_env} in the server's environment.`,
  );
}

/** Whether any of a project's webhooks has an event still to post. */
export const hasUndelivered = ({ db, sheet }: Project): boolean =>
  sheet.webhooks.some(({ url, events }) => {
    const types = Object.keys(EVENT_OF).filter((type) => events.includes(EVENT_OF[type] as WebhookEvent));
    return db
      .prepare(
        `SELECT 1 FROM audit_events WHERE type IN (SELECT value FROM json_each(?))
         AND seq > (SELECT audit_seq FROM webhook_cursors WHERE url_sha256 = ?)`,
      )
      .get(JSON.stringify(types), sha256(url));
  });

/** Refuses at once if a secret is missing. The function it gives delivers until its signal aborts. */
export function prepareWebhook(
  hook: Webhook,
  dependencies: Dependencies,
): (signal: AbortSignal) => Promise<void> {
  const { audit, clock, log, env, collection } = dependencies;
  const { db, sheet, dir } = dependencies.project;
  const source = collection ? { project: collection, task: taskNameOf(dir) } : { project: sheet.name };
  const { url, authorization } = withoutLogin(hook.url);
  const { host } = url; // the rest of a URL may be a secret
  const secret = secretOf(hook, env);
  const key = sha256(hook.url);
  db.prepare("INSERT OR IGNORE INTO webhook_cursors VALUES (?, ?)").run(key, audit.end());
  const cursor = db
    .prepare<[string], number>("SELECT audit_seq FROM webhook_cursors WHERE url_sha256 = ?")
    .pluck();
  const advance = db.prepare("UPDATE webhook_cursors SET audit_seq = ? WHERE url_sha256 = ?");

  async function post(body: string, signal: AbortSignal): Promise<void> {
    const timestamp = String(Math.floor(clock() / SECOND_MS));
    const signature = createHmac("sha256", secret).update(`${timestamp}.${body}`).digest("hex");
    // Not `AbortSignal.timeout`, which Node 20 may collect unfired once it is only part of another signal.
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(new Error("no answer in time")), TIMEOUT_MS);
    const response = await fetch(url, {
      method: "POST",
      headers: {
        ...(authorization && { authorization }),
        "content-type": "application/json",
        "holdout-timestamp": timestamp,
        "holdout-signature": `sha256=${signature}`,
      },
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, patience.signal]),
    }).finally(() => clearTimeout(timer));
    await response.body?.cancel();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
  }

  async function deliver(event: WebhookEvent, entry: AuditEvent, signal: AbortSignal): Promise<void> {
    const { seq, at } = entry;
    const body = JSON.stringify({ id: seq, event, at, ...source, ...fieldsOf(event, entry) });
    for (const waitMs of backoff(SECOND_MS / 2, LONGEST_WAIT_MS)) {
      try {
        return await post(body, signal);
      } catch (error) {
        signal.throwIfAborted();
        const problem = codeOf((error as Error).cause) ?? messageOf(error);
        const givenUp = clock() - Date.parse(at) > GIVE_UP_AFTER_MS;
        log.warn({ host, event_id: seq, problem, given_up: givenUp }, "webhook not delivered");
        if (givenUp) return;
        await sleep(waitMs, undefined, { signal });
      }
    }
  }

  return async (signal) => {
    for await (const entry of audit.follow(cursor.get(key) as number, signal)) {
      const event = EVENT_OF[entry.type];
      await setImmediate(); // months of other events may lie between two that it wants
      if (!event || !hook.events.includes(event)) continue;
      await deliver(event, entry, signal);
      advance.run(entry.seq, key);
    }
  };
}

function fieldsOf(event: WebhookEvent, { subject, details }: AuditEvent): object {
  if (event === "blocked") return {};
  if (event === "disputed") return { dispute_id: subject, raised_by: details.raised_by };
  const { worker, status, tests, base, score, resolved } = details;
  return { submission_id: subject, worker, status, tests, base, score, resolved };
}

/** `fetch` refuses a URL that holds a name and password, with an error that quotes them. */
function withoutLogin(written: string): { url: URL; authorization?: string } {
  const url = new URL(written);
  if (!url.username && !url.password) return { url };
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
  url.username = url.password = "";
  return { url, authorization: `Basic ${login}` };
}
