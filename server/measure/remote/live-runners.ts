/** Which runners are connected. Each renews a key of its own at every beat, and the key lapses if it dies. */
import { SECOND_MS } from "../../support/clock.js";
import { Refusal } from "../../support/refusal.js";
import { connect, PRESENCE_MS, type QueueAddress, type QueueLink, unlessAborted } from "./connection.js";

export interface LiveRunner {
  /** Its machine's host name. */
  name: string;
  slots: number;
}

const ANSWER_MS = 3 * SECOND_MS;

export async function announce(
  { redis, keys, setText }: QueueLink,
  id: string,
  runner: LiveRunner,
): Promise<void> {
  await Promise.all([
    setText(keys.runner(id), JSON.stringify(runner), PRESENCE_MS),
    redis.sadd(keys.runners, id),
  ]);
}

export async function liveRunners({ redis, keys, getText }: QueueLink): Promise<LiveRunner[]> {
  const ids = (await redis.smembers(keys.runners)).sort();
  const found = await Promise.all(ids.map((id) => getText(keys.runner(id))));
  const gone = ids.filter((_, at) => found[at] === undefined);
  if (gone.length > 0) await redis.srem(keys.runners, gone);
  return found.flatMap((json) => (json === undefined ? [] : (JSON.parse(json) as LiveRunner)));
}

/** For a command that has no connection of its own. It does not wait for a lost queue. */
export async function askForRunners(address: QueueAddress, env: NodeJS.ProcessEnv): Promise<LiveRunner[]> {
  let complaint = "The queue does not answer.";
  const link = connect(address, env, (news) => (complaint = news));
  try {
    return await unlessAborted(liveRunners(link), AbortSignal.timeout(ANSWER_MS));
  } catch {
    throw new Refusal(
      "unreachable",
      complaint,
      "Check queue.url and HOLDOUT_QUEUE_PASSWORD, and that the queue is running.",
    );
  } finally {
    link.redis.disconnect();
  }
}

export const describeRunners = (runners: readonly LiveRunner[]): string =>
  `Runners connected: ${runners.map(({ name, slots }) => `${name} (${slots} at a time)`).join(", ")}.`;
