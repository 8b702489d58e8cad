/**
 * The validator's end of the queue. Nothing in the queue is precious: a job that has vanished
 * without a reply is reported `lost`, and the caller sends it again. So the queue needs no
 * persistence, and a lost runner or queue costs only time. Replies come on a list of their own,
 * since BullMQ would keep a job's result after the job.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import { jsonIn } from "../../support/json.js";
import { BEAT_MS, ignore, PREFIX, type QueueLink } from "./connection.js";
import { encode, RepliedTo, type RunnerJob, type RunnerReply } from "./messages.js";

const CANCELLED_SECONDS = 60;

interface Pending {
  settle: (reply: RunnerReply) => void;
  added: boolean;
  /** A reply may still be on its way when its job is first missed. */
  missed: boolean;
}

export interface Dispatcher {
  send(job: Omit<RunnerJob, "validator">, signal: AbortSignal): Promise<RunnerReply>;
  /** Call it at each beat. */
  findLost(): Promise<void>;
  /** Removes what an earlier start left waiting: nobody wants it, and it holds hidden inputs. */
  drain(): Promise<void>;
  close(): void;
}

export function createDispatcher({ redis, name, keys, cipher }: QueueLink): Dispatcher {
  const validator = randomUUID();
  const queue = new Queue<string>(name, {
    connection: redis,
    prefix: PREFIX,
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    streams: { events: { maxLen: 100 } },
  }).on("error", ignore);
  const listener = redis.duplicate().on("error", ignore);
  const pending = new Map<string, Pending>();
  let closed = false;

  async function listen(): Promise<void> {
    while (!closed) {
      const popped = await listener.blpop(keys.replies(validator), 5).catch(() => sleep(BEAT_MS, null));
      const json = popped && cipher.decryptText(popped[1], keys.replies(validator));
      const { data } = RepliedTo.safeParse(json && jsonIn(json));
      if (data) pending.get(data.job)?.settle(data.reply);
    }
  }

  async function cancel(id: string): Promise<void> {
    if (!(await queue.remove(id))) await redis.set(keys.cancelled(id), "", "EX", CANCELLED_SECONDS);
  }

  function send(job: Omit<RunnerJob, "validator">, signal: AbortSignal): Promise<RunnerReply> {
    signal.throwIfAborted();
    const id = randomUUID();
    return new Promise<RunnerReply>((resolve, reject) => {
      const forget = (): void => {
        pending.delete(id);
        signal.removeEventListener("abort", abort);
      };
      const settle = (reply: RunnerReply): void => {
        forget();
        resolve(reply);
      };
      const abort = (): void => {
        forget();
        reject(signal.reason);
        adding.then(() => cancel(id)).catch(ignore);
      };
      const entry: Pending = { settle, added: false, missed: false };
      pending.set(id, entry);
      signal.addEventListener("abort", abort);
      // If adding fails, the job is soon missed like any other.
      const adding = queue
        .add("batch", cipher.encryptText(encode({ ...job, validator }), id), { jobId: id })
        .catch(ignore)
        .then(() => (entry.added = true));
    });
  }

  async function lookFor([id, entry]: [string, Pending]): Promise<void> {
    if (!entry.added || (await redis.exists(queue.toKey(id)))) return;
    if (entry.missed) entry.settle({ kind: "lost" });
    entry.missed = true;
  }

  void listen();
  return {
    send,
    async findLost() {
      await Promise.all([...pending].map(lookFor));
    },
    drain: () => queue.drain(),
    close() {
      closed = true;
      listener.disconnect();
      queue.close().catch(ignore);
    },
  };
}
