/** Things that are opened at first use, shared while they are in use, and closed once they are idle. */

export interface Lease<Value> {
  value: Value;
  /** With `close`, it is closed as soon as nobody else is using it. */
  release: (options?: { close?: boolean }) => void;
}

export interface Leases<Value> {
  /** `open` is called only if nothing is open under this key. A failure is not kept. */
  acquire(key: string, open: () => Value | Promise<Value>): Promise<Lease<Value>>;
  /** Closes everything, in use or not. */
  close(): Promise<void>;
}

interface LeaseOptions<Value> {
  close: (value: Value) => void | Promise<void>;
  onError: (error: unknown) => void;
  /** Whether it has work of its own under way, and must stay open though nobody is using it. */
  isBusy?: (value: Value) => boolean;
  idleMs: number;
  /** Past this many, the one that has been idle longest is closed at once. */
  maxIdle: number;
}

interface Entry<Value> {
  opened: Promise<Value>;
  value?: Value;
  users: number;
  retiring?: boolean;
}

export function createLeases<Value>({
  close,
  onError,
  isBusy,
  idleMs,
  maxIdle,
}: LeaseOptions<Value>): Leases<Value> {
  const entries = new Map<string, Entry<Value>>();
  /** Longest idle first. */
  const idle = new Map<string, NodeJS.Timeout>();
  const closing = new Map<string, Promise<void>>();
  let closed = false;

  function stopIdling(key: string): void {
    clearTimeout(idle.get(key));
    idle.delete(key);
  }

  function evict(key: string): void {
    const { opened } = entries.get(key) as Entry<Value>;
    stopIdling(key);
    entries.delete(key);
    const done = opened.then(close, () => {}).catch(onError);
    closing.set(key, done);
    void done.then(() => closing.get(key) === done && closing.delete(key));
  }

  function startIdling(key: string): void {
    stopIdling(key);
    idle.set(key, setTimeout(evictUnlessBusy, idleMs, key).unref());
  }

  function evictUnlessBusy(key: string): void {
    try {
      if (isBusy?.(entries.get(key)?.value as Value)) return startIdling(key);
    } catch (error) {
      onError(error);
    }
    evict(key);
  }

  function release(key: string, entry: Entry<Value>, retire = false): void {
    entry.retiring ||= retire;
    if (--entry.users > 0 || entries.get(key) !== entry) return;
    if (entry.retiring) return evictUnlessBusy(key);
    startIdling(key);
    if (idle.size > maxIdle) evictUnlessBusy(idle.keys().next().value as string);
  }

  return {
    async acquire(key, open) {
      if (closed) throw new Error("The service is shutting down.");
      const entry: Entry<Value> = entries.get(key) ?? {
        opened: Promise.resolve(closing.get(key)).then(open),
        users: 0,
      };
      entries.set(key, entry);
      stopIdling(key);
      entry.users++;
      try {
        entry.value = await entry.opened;
        return { value: entry.value, release: (options) => release(key, entry, options?.close) };
      } catch (error) {
        if (entries.get(key) === entry) entries.delete(key);
        throw error;
      }
    },
    async close() {
      closed = true;
      for (const key of entries.keys()) evict(key);
      await Promise.all(closing.values());
    },
  };
}

export async function withLease<Value, Result>(
  acquiring: Promise<Lease<Value>>,
  use: (value: Value) => Result | Promise<Result>,
): Promise<Result> {
  const { value, release } = await acquiring;
  try {
    return await use(value);
  } finally {
    release();
  }
}
