/** Who is calling, whether they may, and how often. */
import { RateLimiterMemory } from "rate-limiter-flexible";
import { Refusal, tooSoon } from "../support/refusal.js";
import type { Caller, Workers } from "../workers/workers.js";

const WRONG_TOKENS_PER_MINUTE = 20;
const WAITING_QUERIES_PER_WORKER = 100;

export interface Access {
  /** The holder of `token`, who must be of this kind. `address` is where the request came from. */
  admit(kind: Caller["kind"], token: string | undefined, address: string): Promise<Caller>;
  /** Counts one call against a worker's rate. */
  countCall(worker: string): Promise<void>;
  /** Runs `wait`, unless the worker holds too many connections waiting already. */
  whileWaiting(worker: string, wait: () => Promise<void>): Promise<void>;
}

export function createAccess({
  workers,
  callsPerMinute,
}: {
  workers: Workers;
  callsPerMinute: number;
}): Access {
  const countWrongToken = perMinute(WRONG_TOKENS_PER_MINUTE, "wrong tokens");

  async function admit(kind: Caller["kind"], token: string | undefined, address: string): Promise<Caller> {
    const caller = token ? workers.identify(token) : undefined;
    if (caller?.kind === kind) return caller;
    const hint = `Send ${kind === "owner" ? "the owner's" : "a worker's"} token as \`Authorization: Bearer TOKEN\`.`;
    if (caller)
      throw new Refusal(
        "forbidden",
        `This is not for ${caller.kind === "owner" ? "the owner's" : "a worker's"} token.`,
        hint,
      );
    if (!token) throw new Refusal("unauthorized", "The request has no token.", hint);
    // Only wrong tokens are slowed: behind a proxy everyone shares an address, and nobody may lock out the rest.
    await countWrongToken(address);
    throw new Refusal("unauthorized", "The token is wrong, replaced or revoked.", hint);
  }

  const waiting = new Map<string, number>();

  async function whileWaiting(worker: string, wait: () => Promise<void>): Promise<void> {
    const count = (): number => waiting.get(worker) ?? 0;
    if (count() >= WAITING_QUERIES_PER_WORKER) {
      throw tooSoon(`The limit is ${WAITING_QUERIES_PER_WORKER} waiting queries at once.`, 0);
    }
    waiting.set(worker, count() + 1);
    await wait().finally(() => waiting.set(worker, count() - 1));
  }

  return { admit, whileWaiting, countCall: perMinute(callsPerMinute, "calls") };
}

function perMinute(points: number, what: string): (key: string) => Promise<void> {
  const limiter = new RateLimiterMemory({ points, duration: 60 });
  return async (key) => {
    await limiter.consume(key).catch(({ msBeforeNext }: { msBeforeNext: number }) => {
      throw tooSoon(`The limit is ${points} ${what} a minute.`, msBeforeNext);
    });
  };
}
