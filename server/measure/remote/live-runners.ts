/** Which runners are connected. Each renews a key of its own at every beat, and the key lapses if it dies. */

import type { Redis } from "ioredis";
import { SECOND_MS } from "../../support/clock.js";
import { Refusal } from "../../support/refusal.js";
import { NO_CIPHER } from "./cipher.js";
import { connect, getText, keysOf, PRESENCE_MS, type QueueAddress, unlessAborted } from "./connection.js";

export interface LiveRunner {
  /** Its machine's host name. */
  name: string;
  slots: number;
}

const ANSWER_MS = 3 * SECOND_MS;

export async function announce(
  redis: Redis,
  address: QueueAddress,
  id: string,
  runner: LiveRunner,
): Promise<void> {
  const keys = keysOf(address);
  const { cipher = NO_CIPHER } = address;
  await redis
    .multi()
    .set(keys.runner(id), cipher.encryptText(JSON.stringify(runner), keys.runner(id)), "PX", PRESENCE_MS)
    .sadd(keys.runners, id)
    .exec();
}

export async function liveRunners(redis: Redis, address: QueueAddress): Promise<LiveRunner[]> {
  const keys = keysOf(address);

  const ids = (await redis.smembers(keys.runners)).sort();
  const found = await Promise.all(ids.map((id) => getText(redis, address, keys.runner(id))));
  const gone = ids.filter((_, at) => found[at] === undefined);
  if (gone.length > 0) await redis.srem(keys.runners, gone);
  return found.flatMap((json) => (json === undefined ? [] : (JSON.parse(json) as LiveRunner)));
}

/** For a command that has no connection of its own. It does not wait for a lost queue. */
export async function askForRunners(address: QueueAddress, env: NodeJS.ProcessEnv): Promise<LiveRunner[]> {
  let complaint = "The queue does not answer.";
  const redis = connect(address, env, (news) => (complaint = news));
  try {
    return await unlessAborted(liveRunners(redis, address), AbortSignal.timeout(ANSWER_MS));
  } catch {
    throw new Refusal(
      "unreachable",
      complaint,
      "Check queue.url and HOLDOUT_QUEUE_PASSWORD, and that the queue is running.",
    );
  } finally {
    redis.disconnect();
  }
}

export const describeRunners = (runners: readonly LiveRunner[]): string =>
  `Runners connected: ${runners.map(({ name, slots }) => `${name} (${slots} at a time)`).join(", ")}.`;
