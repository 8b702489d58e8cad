import { publicQueueName } from "../../task/settings/queue.js";
import type { QueuePool, QueuePoolOptions } from "./queue-pool.js";

/** The sheet's queue, if it names one. Only then is BullMQ loaded. */
export async function openQueuePool(
  options: Omit<QueuePoolOptions, "address">,
): Promise<QueuePool | undefined> {
  const { url, name } = options.project.sheet.queue;
  if (!url) return undefined;
  const { createQueuePool } = await import("./queue-pool.js");
  return createQueuePool({
    ...options,
    address: { url, name: options.isPublic ? publicQueueName(name) : name },
  });
}
