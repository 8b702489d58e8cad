import { publicQueueName, trustedQueueName } from "../../task/settings/queue.js";
import type { Sheet } from "../../task/sheet.js";
import { KEY_VARIABLE, trustedCipher } from "./cipher.js";
import type { RunnerQueue, RunnerQueueOptions } from "./runner-pool.js";

/** A validator has these once, and every task sends its jobs through them. */
export interface RunnerQueues {
  hidden: RunnerQueue;
  public: RunnerQueue;
  /** If the owner has set a key for trusted runners. */
  trusted?: RunnerQueue;
}

/** The sheet's queue, if it names one. Only then is BullMQ loaded. */
export async function openRunnerQueues(
  { url, name }: Sheet["queue"],
  options: Omit<RunnerQueueOptions, "address" | "isPublic">,
): Promise<RunnerQueues | undefined> {
  if (!url) return undefined;
  const cipher = options.env[KEY_VARIABLE] ? trustedCipher(name, options.env) : undefined;
  const { connectRunnerQueue } = await import("./runner-pool.js");
  return {
    hidden: connectRunnerQueue({ ...options, address: { url, name } }),
    public: connectRunnerQueue({ ...options, address: { url, name: publicQueueName(name) }, isPublic: true }),
    trusted:
      cipher && connectRunnerQueue({ ...options, address: { url, name: trustedQueueName(name), cipher } }),
  };
}
