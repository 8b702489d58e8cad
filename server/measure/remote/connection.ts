import { Redis } from "ioredis";
import { codeOf, messageOf } from "../../support/refusal.js";
import { NO_CIPHER, type QueueCipher } from "./cipher.js";

export interface QueueAddress {
  url: string;
  name: string;
  /** On the trusted runners' queue. */
  cipher?: QueueCipher;
}

export const PREFIX = "holdout";

/** How often each side renews its presence and looks at the other's. */
export const BEAT_MS = 500;
/** A side that has been silent for this long is gone. */
export const PRESENCE_MS = 5000;

/** Holdout's own keys, beside BullMQ's. */
const keysOf = (name: string, cipher: QueueCipher) => ({
  terms: `${PREFIX}:${name}:terms`,
  runners: `${PREFIX}:${name}:runners`,
  runner: (id: string) => `${PREFIX}:${name}:runner:${id}`,
  replies: (validator: string) => `${PREFIX}:${name}:replies:${validator}`,
  cancelled: (job: string) => `${PREFIX}:${name}:cancelled:${job}`,
  wantedImages: `${PREFIX}:${name}:wanted-images`,
  image: (digest: string) => `${PREFIX}:${name}:image:${digest}`,
  zip: (sha256: string) => `${PREFIX}:${name}:zip:${cipher.nameOf(sha256)}`,
});

export type QueueLink = ReturnType<typeof connect>;

/** Commands wait for a lost queue to come back. `say` hears of each loss and each return once. */
export function connect(
  { url, name, cipher = NO_CIPHER }: QueueAddress,
  env: NodeJS.ProcessEnv,
  say: (news: string) => void,
) {
  const address = new URL(url);
  if (env.HOLDOUT_QUEUE_PASSWORD) address.password = encodeURIComponent(env.HOLDOUT_QUEUE_PASSWORD);
  const redis = new Redis(address.href, { maxRetriesPerRequest: null, retryStrategy: () => BEAT_MS });

  let lost = false;
  redis.on("error", (error) => {
    if (!lost) say(`Waiting for the queue at ${address.host}: ${messageOf(error) || codeOf(error)}`);
    lost = true;
  });
  redis.on("ready", () => {
    if (lost) say(`The queue at ${address.host} is back.`);
    lost = false;
  });
  return {
    redis,
    name,
    cipher,
    keys: keysOf(name, cipher),
    /** Undefined if there is none, or it was written without this queue's key. */
    getText: async (key: string): Promise<string | undefined> => {
      const stored = await redis.get(key);
      return stored === null ? undefined : cipher.decryptText(stored, key);
    },
    setText: (key: string, text: string, keepMs: number) =>
      redis.set(key, cipher.encryptText(text, key), "PX", keepMs),
  };
}

export const isWrongPassword = (error: unknown): boolean => /^(NOAUTH|WRONGPASS)/.test(messageOf(error));

/** For errors that the connection has already told of, and that the next beat makes good. */
export const ignore = (): undefined => undefined;

/** A command to a lost queue waits for as long as it is lost, which must not hold up a stop. */
export function unlessAborted<Result>(command: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void command.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
