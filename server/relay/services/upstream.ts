/**
 * One of the owner's APIs, as every sandbox shares it.
 *
 * An outage is our fault and costs a worker nothing, so a deliverable must not be able to cause one. A
 * request that fails therefore proves nothing: it may have been made to fail. Only a request of our own
 * making decides, and all other calls wait meanwhile, so that a rate limit which they used up can recover.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { backoff, SECOND_MS } from "../../support/clock.js";
import { Refusal } from "../../support/refusal.js";
import type { Service } from "../../task/settings/services.js";
import { healthCalls } from "./health.js";
import { fetchOnce, hasFailed, isBusy, lacksModel, type ServiceReply } from "./reply.js";
import { modelIn, type ServiceCall } from "./rules.js";

/** A request that meets a busy service is tried for `retry_seconds`, and at least this often. */
const TRIES = 4;
const FIRST_WAIT_MS = 250;
const MAX_WAIT_MS = 15 * SECOND_MS;
const HEALTH_TIMEOUT_MS = 30 * SECOND_MS;
const DELAY_STEP_MS = 100;

export type Upstream = ReturnType<typeof createUpstream>;

export function createUpstream(
  name: string,
  service: Service,
  key: string | undefined,
  env: NodeJS.ProcessEnv = {},
) {
  const provider = { service, key, env };
  const retryMs = service.retry_seconds * SECOND_MS;
  /** By model. */
  const recoveries = new Map<string | undefined, Promise<void>>();

  /** Gives the failure, if there is one. The first path that serves the model decides. */
  async function askHealth(model: string | undefined): Promise<ServiceReply | undefined> {
    const timeoutMs = Math.min(HEALTH_TIMEOUT_MS, Math.ceil(Math.max(2 * SECOND_MS, retryMs)));
    let reply: ServiceReply | undefined;
    for (const call of healthCalls(service, model)) {
      reply = await fetchOnce(provider, call, AbortSignal.timeout(timeoutMs));
      if (!lacksModel(reply, call, service)) return hasFailed(reply, call, service) ? reply : undefined;
    }
    return reply;
  }

  async function awaitHealth(model: string | undefined): Promise<void> {
    const deadline = performance.now() + retryMs;
    for (const waitMs of backoff(FIRST_WAIT_MS, MAX_WAIT_MS)) {
      const failure = await askHealth(model);
      if (!failure) return;
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) throw outage(name, failure);
      await sleep(Math.min(Math.max(waitMs, failure.retryAfterMs ?? 0), leftMs), undefined, { ref: false });
    }
  }

  /** Throws that Refusal unless the service works, or comes to in time. */
  function requireUp(model = service.models[0]): Promise<void> {
    const recovery = recoveries.get(model) ?? awaitHealth(model).finally(() => recoveries.delete(model));
    recoveries.set(model, recovery);
    return recovery;
  }

  /** `onDelay` hears of time lost to the service's failures. Throws the Refusal `unreachable` in an outage. */
  async function send(
    call: ServiceCall,
    signal: AbortSignal,
    onDelay: (timeMs: number) => void,
  ): Promise<ServiceReply> {
    async function excused(waiting: Promise<unknown>): Promise<void> {
      const ticker = setInterval(onDelay, DELAY_STEP_MS, DELAY_STEP_MS).unref();
      await waiting.finally(() => clearInterval(ticker));
    }

    const model = modelIn(call.path, service.models) ?? (call.body?.model as string | undefined);
    if (recoveries.size > 0) await excused(Promise.allSettled(recoveries.values()));
    const deadline = performance.now() + retryMs;
    const waits = backoff(FIRST_WAIT_MS, MAX_WAIT_MS);
    for (let tries = 1; ; tries++) {
      const began = performance.now();
      const reply = await fetchOnce(provider, call, signal);
      signal.throwIfAborted();
      if (!hasFailed(reply, call, service)) return reply;
      onDelay(performance.now() - began + DELAY_STEP_MS);
      await excused(requireUp(model));
      const leftMs = Math.max(0, deadline - performance.now());
      if (tries >= TRIES && !(isBusy(reply) && leftMs > 0)) return reply;
      const waitMs = Math.max(waits.next().value - FIRST_WAIT_MS, Math.min(reply.retryAfterMs ?? 0, leftMs));
      await excused(sleep(waitMs, undefined, { signal }));
    }
  }

  return { send, requireUp };
}

const outage = (name: string, { status, body }: ServiceReply): Refusal =>
  new Refusal(
    "unreachable",
    `The service "${name}" is not working: status ${status}, ${body.toString().slice(0, 200)}`,
    `Check services.${name} in holdout.yaml, its key, and the provider's status.`,
  );
