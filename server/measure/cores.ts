/**
 * A number of slots, at which workers take turns. A job is a test, a batch, or a run of a grader or harness.
 *
 * A free slot goes to the waiting worker that has had the least time. So after one test that hung for ten
 * seconds, other workers get ten seconds of quick tests before the next one starts.
 */

import { SECOND_MS, timerMs } from "../support/clock.js";
import { createExclusion, type Exclusion } from "./exclusion.js";

export interface Turn {
  /** Whose job it is. Work that is no worker's, such as the reference's, counts as one more worker. */
  worker?: string;
  /**
   * For a job that cannot be interrupted between tests. After this long it runs on, but other workers may
   * use its slot beside it. A worker still never runs more jobs than there are slots.
   */
  holdMs?: number;
  /** Ends the wait for a slot. */
  signal?: AbortSignal;
}

/** Every job in a slot runs `together`. So must an install, which needs no slot but would disturb a timing. */
export interface Cores extends Exclusion {
  slots(): number;
  inSlot<Result>(work: () => Promise<Result>, turn?: Turn): Promise<Result>;
  /** Call it when `slots` has grown, unless a job will soon start or end anyway. */
  refill(): void;
}

interface Account {
  /** Time in slots. Only the differences between workers matter. */
  usedMs: number;
  longestMs: number;
  /** Of the jobs that have given up their slots. */
  total: { jobs: number; ms: number };
  running: number;
  /** The running jobs that still hold their slots. */
  holding: number;
  waiting: Set<() => void>;
  lastEndedAt: number;
}

/** A review pauses between its steps. Its worker keeps its account, and may be waited for, this long. */
const PAUSE_MS = 1000;
/** The share of its average job that a worker waits before it takes a slot from one that is pausing. */
const COURTESY = 1 / 4;

export function createCores(slots: () => number, now = () => performance.now()): Cores {
  const accounts = new Map<string, Account>();
  const exclusion = createExclusion();
  let holding = 0;
  /** When each of the free slots was given up, newest first. */
  let freedAt: number[] = [];
  let timer: NodeJS.Timeout | undefined;

  function forgetIdle(): void {
    for (const [worker, { running, waiting, lastEndedAt }] of accounts)
      if (running + waiting.size === 0 && now() - lastEndedAt > PAUSE_MS) accounts.delete(worker);
  }

  const leastUsedFirst = (): Account[] => [...accounts.values()].sort((a, b) => a.usedMs - b.usedMs);

  function accountOf(worker: string): Account {
    forgetIdle();
    const account = accounts.get(worker) ?? {
      usedMs: leastUsedFirst()[0]?.usedMs ?? 0,
      longestMs: 0,
      total: { jobs: 0, ms: 0 },
      running: 0,
      holding: 0,
      waiting: new Set(),
      lastEndedAt: 0,
    };
    accounts.set(worker, account);
    return account;
  }

  /** Without this wait, a slow job would take the slot at each pause of a worker whose turn it is. */
  function courtesyMs(account: Account, least: Account): number {
    if (account.usedMs - least.usedMs <= PAUSE_MS) return 0;
    return Math.min(PAUSE_MS, (account.total.ms / Math.max(1, account.total.jobs)) * COURTESY);
  }

  function refill(): void {
    clearTimeout(timer);
    forgetIdle();
    const ordered = leastUsedFirst();
    let retryMs = Infinity;
    for (const account of ordered) {
      for (const start of account.waiting) {
        const free = Math.floor(slots()) - holding;
        if (free <= account.running - account.holding) break;
        const waitMs = (freedAt[free - 1] ?? -Infinity) + courtesyMs(account, ordered[0] as Account) - now();
        if (waitMs > 0) {
          retryMs = Math.min(retryMs, waitMs);
          break;
        }
        start();
        freedAt = freedAt.slice(0, free - 1);
      }
    }
    if (retryMs < Infinity) timer = setTimeout(refill, retryMs);
  }

  function giveUpSlot(account: Account, heldMs: number): void {
    holding--;
    account.holding--;
    freedAt.unshift(now());
    account.usedMs += heldMs;
    account.longestMs = Math.max(account.longestMs, heldMs);
    account.total.jobs++;
    account.total.ms += heldMs;
    // A worker that has long needed few slots cannot save up its turns.
    const leastMs = account.usedMs - slots() * Math.max(account.longestMs, PAUSE_MS);
    for (const other of accounts.values()) other.usedMs = Math.max(other.usedMs, leastMs);
  }

  function takeSlot(account: Account, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      function start(): void {
        signal?.removeEventListener("abort", abort);
        account.waiting.delete(start);
        holding++;
        account.holding++;
        account.running++;
        resolve();
      }
      function abort(): void {
        account.waiting.delete(start);
        reject(signal?.reason);
      }
      signal?.addEventListener("abort", abort);
      account.waiting.add(start);
      refill();
    });
  }

  const inSlot: Cores["inSlot"] = async (work, { worker = "", holdMs, signal } = {}) => {
    signal?.throwIfAborted();
    const account = accountOf(worker);
    await takeSlot(account, signal);
    const began = now();
    let holds = true;
    function release(): void {
      if (holds) giveUpSlot(account, now() - began);
      holds = false;
      refill();
    }
    const overdue = holdMs === undefined ? undefined : setTimeout(release, timerMs(holdMs));
    try {
      return await exclusion.together(work, signal);
    } finally {
      clearTimeout(overdue);
      account.running--;
      account.lastEndedAt = now();
      release();
    }
  };

  return { ...exclusion, slots, inSlot, refill };
}

/** For a task that may use fewer slots than the validator has. */
export function withinCores(shared: Cores, slots: () => number): Cores {
  const own = createCores(slots);
  return {
    ...shared,
    slots: () => Math.min(slots(), shared.slots()),
    inSlot: (work, turn) =>
      slots() < shared.slots()
        ? own.inSlot(() => shared.inSlot(work, turn), turn)
        : shared.inSlot(work, turn),
    refill() {
      own.refill();
      shared.refill();
    },
  };
}

/** One test's time. A device's memory may not fit two jobs, so with devices a job keeps its slot to its end. */
export const holdMsOf = (testSeconds: number, devices: readonly string[] = []): number | undefined =>
  devices.length > 0 ? undefined : testSeconds * SECOND_MS;
